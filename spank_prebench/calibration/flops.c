/* Multiply-add throughput, on all cores at once. */
#include <math.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/quantile.h"
#include "spank_prebench/calibration/measure.h"

enum { SLICES_MAX = 6144, FIRST_ROUNDS = 1000 };
/* So short that most slices see no interrupt, and some fit into the pauses of another hyper-thread. */
static const double slice_min_s = 40e-6;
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

struct flops_bench {
    const struct kernel *kernel;
    struct core_speed *cores;
    double begun_s;
    double last_share[CORES_MAX];
    bool wrong[CORES_MAX];
};

/* Work over time in the best `length` slices in a row, leaving out those that another task broke into. */
static double best_sustained_rate(const double *rates, size_t count, size_t length, double median)
{
    const double min = preempted_below * median;
    size_t slices = 0;
    double time = 0;
    double best = 0;

    for (size_t i = 0, first = 0; i < count; i++) {
        if (rates[i] < min)
            continue;
        time += 1 / rates[i];
        for (slices++; slices > length; first++)
            if (rates[first] >= min) {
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
    struct flops_bench *bench = context;
    double rates[SLICES_MAX] = {0};
    double sorted[SLICES_MAX];
    size_t count = 0;
    int64_t rounds = FIRST_ROUNDS;
    double begun_s = clock_steady_s();
    double mark_s = NAN;
    double mark_used_s = NAN;

    for (double now_s = begun_s; count < SLICES_MAX && (!count || now_s - begun_s < window_s);) {
        if (isnan(mark_s) && now_s - begun_s > window_s - last_part_s) {
            mark_s = now_s;
            mark_used_s = clock_thread_s();
        }
        double before_s = now_s;

        if (!bench->kernel->multiply_add(rounds))
            bench->wrong[index] = true;
        now_s = clock_steady_s();
        if (now_s - before_s < slice_min_s)
            rounds *= 2;
        else if (now_s - begun_s > warm_up_s)
            rates[count++] = (double)rounds * bench->kernel->flops_per_round / (now_s - before_s) / 1e9;
    }
    /* A thread that was starved at first may have been moved to another CPU since. */
    if (begun_s - bench->begun_s < last_part_s)
        bench->last_share[index] =
            (clock_thread_s() - mark_used_s) / fmax(clock_steady_s() - mark_s, last_part_s);
    memcpy(sorted, rates, count * sizeof(*rates));
    double median = quantile(sorted, count, 0.5);
    double slice_s = (double)rounds * bench->kernel->flops_per_round / median / 1e9;

    bench->cores[index].gflops = best_sustained_rate(rates, count, (size_t)ceil(stretch_s / slice_s), median);
    bench->cores[index].steadiness = median / quantile(sorted, count, peak_quantile);
}

int flops_measure(const struct kernel *kernel, struct measurement *measurement, struct error *error)
{
    struct flops_bench bench = {
        .kernel = kernel, .cores = measurement->per_core, .begun_s = clock_steady_s()};
    double shares[CORES_MAX];
    int r = pinned_threads_run(bench.cores, measurement->core_count, work, &bench, window_s + last_part_s,
                               shares, error);

    for (size_t i = 0; r == 0 && i < measurement->core_count; i++) {
        bench.cores[i].share = bench.last_share[i] > free_above ? fmin(1, bench.last_share[i]) : shares[i];
        if (bench.wrong[i])
            r = fail(error, -EDOM, "CPU %lld computed a wrong result", (long long)bench.cores[i].cpu);
    }
    return r;
}
