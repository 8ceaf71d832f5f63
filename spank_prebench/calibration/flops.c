#include "spank_prebench/calibration/flops.h"

#include <math.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/quantile.h"
#include "spank_prebench/calibration/pinned_threads.h"

enum { SLICES_MOST = 6144, FIRST_ROUNDS = 1000 };
/* So short that most slices see no interrupt, and some fit into the pauses of another hyper-thread. */
static const double slice_least_s = 40e-6;
/* Wide units and the clock rate take some milliseconds to settle. */
static const double warm_up_s = 0.015;
static const double window_s = 0.25;
/* Other guests and the clock's boost come and go within the window, and only ever slow a core. So its speed
 * is that of its best stretch, which is still long enough to hold its share of interrupts. */
static const double stretch_s = 0.02;
/* Not the very best slice, which a step of the clock could make. */
static const double peak_quantile = 0.999;
static const double preempted_below = 0.25;
/* A job's launch keeps a core or two busy for a moment. If a core was free for the last part of the window,
 * that was all, and the slices that it broke into are left out. */
static const double last_part_s = 0.05;
static const double free_above = 0.93;

struct trial {
    const struct kernel *kernel;
    struct core_speed *cores;
    double begun_s;
    double last_share[CORES_MOST];
    bool wrong[CORES_MOST];
};

/* Work over time in the best `length` slices in a row, leaving out those that another task broke into. */
static double best_sustained_rate(const double *rates, size_t count, size_t length, double median)
{
    const double least = preempted_below * median;
    size_t slices = 0;
    double time = 0;
    double best = 0;

    for (size_t i = 0, first = 0; i < count; i++) {
        if (rates[i] < least)
            continue;
        time += 1 / rates[i];
        for (slices++; slices > length; first++)
            if (rates[first] >= least) {
                slices--;
                time -= 1 / rates[first];
            }
        if (slices == length)
            best = fmax(best, (double)slices / time);
    }
    return best > 0 ? best : (double)slices / time;
}

static void work(void *context, size_t index)
{
    struct trial *trial = context;
    double rates[SLICES_MOST] = {0};
    double sorted[SLICES_MOST];
    size_t count = 0;
    int64_t rounds = FIRST_ROUNDS;
    double begun_s = clock_steady_s();
    double mark_s = NAN;
    double mark_used_s = NAN;

    for (double now_s = begun_s; count < SLICES_MOST && (!count || now_s - begun_s < window_s);) {
        if (isnan(mark_s) && now_s - begun_s > window_s - last_part_s) {
            mark_s = now_s;
            mark_used_s = clock_thread_s();
        }
        double before_s = now_s;

        if (!trial->kernel->multiply_add(rounds))
            trial->wrong[index] = true;
        now_s = clock_steady_s();
        if (now_s - before_s < slice_least_s)
            rounds *= 2;
        else if (now_s - begun_s > warm_up_s)
            rates[count++] = (double)rounds * trial->kernel->flops_per_round / (now_s - before_s) / 1e9;
    }
    /* A thread that was starved at first may have been moved to another CPU since. */
    if (begun_s - trial->begun_s < last_part_s)
        trial->last_share[index] =
            (clock_thread_s() - mark_used_s) / fmax(clock_steady_s() - mark_s, last_part_s);
    memcpy(sorted, rates, count * sizeof(*rates));
    double median = quantile(sorted, count, 0.5);
    double slice_s = (double)rounds * trial->kernel->flops_per_round / median / 1e9;

    trial->cores[index].gflops = best_sustained_rate(rates, count, (size_t)ceil(stretch_s / slice_s), median);
    trial->cores[index].steadiness = median / quantile(sorted, count, peak_quantile);
}

int flops_measure(const struct kernel *kernel, struct measurement *measurement, struct error *error)
{
    struct trial trial = {.kernel = kernel, .cores = measurement->per_core, .begun_s = clock_steady_s()};
    double shares[CORES_MOST];
    int r =
        team_run(trial.cores, measurement->core_count, work, &trial, window_s + last_part_s, shares, error);

    for (size_t i = 0; r == 0 && i < measurement->core_count; i++) {
        trial.cores[i].share = trial.last_share[i] > free_above ? fmin(1, trial.last_share[i]) : shares[i];
        if (trial.wrong[i])
            r = fail(error, -EDOM, "CPU %lld computed a wrong result", (long long)trial.cores[i].cpu);
    }
    return r;
}
