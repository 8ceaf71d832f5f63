#include "spank_prebench/calibration/flops.h"

#include "common/duration.h"
#include "common/quantile.h"
#include "spank_prebench/calibration/team.h"

enum { SLICES_MOST = 1024, FIRST_ROUNDS = 1000 };
/* A slice is shorter than a scheduler's tick, so that most see no interrupt. */
static const double slice_s = 0.0004;
/* Wide units and the clock rate take some milliseconds to settle. */
static const double warm_up_s = 0.015;
static const double window_s = 0.15;
/* Disturbances only ever slow a slice, so the figure comes from the upper end. */
static const double figure_quantile = 0.9;

struct trial {
    const struct kernel *kernel;
    struct core_speed *cores;
    bool wrong[CORES_MOST];
};

static void work(void *context, size_t index)
{
    struct trial *trial = context;
    double rates[SLICES_MOST];
    size_t count = 0;
    int64_t rounds = FIRST_ROUNDS;
    double begun_s = clock_steady_s();

    for (double now_s = begun_s; count < SLICES_MOST && (!count || now_s - begun_s < window_s);) {
        double before_s = now_s;

        if (!trial->kernel->multiply_add(rounds))
            trial->wrong[index] = true;
        now_s = clock_steady_s();
        if (now_s - before_s < slice_s / 2)
            rounds *= 2;
        else if (now_s - begun_s > warm_up_s)
            rates[count++] = (double)rounds * trial->kernel->flops_per_round / (now_s - before_s) / 1e9;
    }
    trial->cores[index].gflops = quantile(rates, count, figure_quantile);
}

int flops_measure(const struct kernel *kernel, struct measurement *measurement, struct error *error)
{
    struct trial trial = {.kernel = kernel, .cores = measurement->per_core};
    double shares[CORES_MOST];
    int r = team_run(trial.cores, measurement->core_count, work, &trial, 2 * window_s, shares, error);

    for (size_t i = 0; r == 0 && i < measurement->core_count; i++) {
        trial.cores[i].share = shares[i];
        if (trial.wrong[i])
            r = fail(error, -EDOM, "CPU %lld computed a wrong result", (long long)trial.cores[i].cpu);
    }
    return r;
}
