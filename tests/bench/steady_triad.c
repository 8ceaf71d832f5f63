/* Why the calibration's bandwidth differs from likwid-bench's. One process takes the calibration's own loop
 * from likwid-bench's method to the calibration's, one difference at a time. The methods take turns within a
 * tenth of a second, so the machine's drift cancels.
 *   steady-triad CPU... */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/duration.h"
#include "common/base/quantile.h"
#include "spank_prebench/calibration/measure.h"

enum { PIECES = 6, PIECE_BYTES = 96 << 20, ELEMENT_BYTES = 3 * sizeof(double), TURNS = 100, LANES_MAX = 64 };
enum { ROUNDS_PER_TURN = 3, PASSES = PIECES * ROUNDS_PER_TURN };
enum method { LARGE, FLUSHED, METHODS };

static struct {
    size_t lanes, elements; /* of one lane's piece */
    pthread_barrier_t barrier;
    double seconds[TURNS][METHODS][PASSES][LANES_MAX];
} bench;

static void work(void *context, size_t lane)
{
    const struct kernel *kernel = context;
    size_t all = PIECES * bench.elements;
    size_t apart = all + (size_t)17 * TRIAD_STEP;
    double *a = aligned_alloc(CACHE_LINE, 3 * apart * sizeof(*a));

    if (!a)
        abort();
    triad_fill(a, a + apart, a + 2 * apart, 0, all);
    for (int step = 0; step < TURNS * METHODS * PASSES; step++) {
        int method = step / PASSES % METHODS;
        double *piece = a + (method == LARGE ? (size_t)(step % PIECES) * bench.elements : 0);

        for (size_t source = 1; method == FLUSHED && source <= 2; source++)
            cache_evict(piece + source * apart, bench.elements * sizeof(*a), CACHE_LINE);
        pthread_barrier_wait(&bench.barrier);
        double before_s = clock_steady_s();

        kernel->triad(piece, piece + apart, piece + 2 * apart, 2, bench.elements);
        bench.seconds[step / PASSES / METHODS][method][step % PASSES][lane] = clock_steady_s() - before_s;
    }
    free(a);
}

/* The time of the slowest lane in each pass. Returns their mean. */
static double time_passes(int turn, enum method method, double seconds[PASSES])
{
    double sum = 0;

    for (int pass = 0; pass < PASSES; pass++)
        sum += seconds[pass] = quantile(bench.seconds[turn][method][pass], bench.lanes, 1);
    return sum / PASSES;
}

int main(int argc, char **argv)
{
    struct core_speed cores[LANES_MAX] = {0};
    double shares[LANES_MAX];
    double of_median[TURNS];
    double of_size[TURNS];
    struct error error = {"name from 1 to 64 CPUs"};

    bench.lanes = (size_t)argc - 1;
    if (bench.lanes < 1 || bench.lanes > LANES_MAX)
        return fprintf(stderr, "steady-triad: %s\n", error.text), 2;
    for (size_t i = 0; i < bench.lanes; i++)
        cores[i].cpu = strtol(argv[i + 1], NULL, 10);
    bench.elements = PIECE_BYTES / ELEMENT_BYTES / bench.lanes / TRIAD_STEP * TRIAD_STEP;
    pthread_barrier_init(&bench.barrier, NULL, (unsigned)bench.lanes);
    if (pinned_threads_run(cores, bench.lanes, work, (void *)kernel_choose(NULL), 600, shares, &error) < 0)
        return fprintf(stderr, "steady-triad: %s\n", error.text), 1;
    for (int turn = 0; turn < TURNS; turn++) {
        double large[PASSES];
        double flushed[PASSES];
        double mean_s = time_passes(turn, LARGE, large);

        time_passes(turn, FLUSHED, flushed);
        of_median[turn] = mean_s / quantile(large, PASSES, 0.5);
        of_size[turn] = quantile(large, PASSES, 0.5) / quantile(flushed, PASSES, 0.5);
    }
    printf(
        "what each difference of method does to the bandwidth: the median of %d turns, and their quartiles\n",
        TURNS);
    for (int i = 0; i < 2; i++) {
        double *ratios = i ? of_size : of_median;

        printf("  %-52s %.3fx (%.3f to %.3f)\n",
               i ? "96 MiB that are flushed, and not 576 MiB that are not"
                 : "the median pass, and not the whole time",
               quantile(ratios, TURNS, 0.5), quantile(ratios, TURNS, 0.25), quantile(ratios, TURNS, 0.75));
    }
    return 0;
}
