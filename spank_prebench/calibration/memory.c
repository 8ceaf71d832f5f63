/* Memory bandwidth and latency. */
#include <math.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "common/base/duration.h"
#include "common/base/quantile.h"
#include "spank_prebench/calibration/measure.h"

enum {
    MEGABYTE = 1 << 20,
    HUGE_PAGE = 2 * MEGABYTE,
    ALL_BYTES = 96 * MEGABYTE,
    CORE_MIN_BYTES = 6 * MEGABYTE,
    GENTLE_BYTES = 12 * MEGABYTE,
    ELEMENT_BYTES = 3 * sizeof(double),
    FILL_STEP = 512 * TRIAD_STEP,
    /* Keeps the three streams from falling into the same cache sets and DRAM banks. */
    STAGGER = 17 * TRIAD_STEP,
    PASSES_MAX = 32,
    SOLO_PASSES = 5,
    /* Wider than what a neighbouring-line prefetch brings in. */
    CHASE_STRIDE = 9 * CACHE_LINE,
    CHASE_HOPS = 16384,
    CHASES = 3,
};
static const double fill_s = 0.07;
static const double together_s = 0.08;
static const double solo_s = 0.025;
static const double limit_s = 0.28;
static const double min_share = 0.7;
static const double figure_quantile = 0.5;

struct memory_lane {
    char *memory;
    double *a, *b, *c;
    size_t filled;
    double scale; /* of the last pass; each has its own, so that the check sees that one */
    double begun_s[PASSES_MAX], ended_s[PASSES_MAX];
    bool wrong;
};

struct triad_bench {
    const struct kernel *kernel;
    struct memory_lane *lanes;
    size_t lane_count;
    size_t lane_bytes;
    double begun_s;
    atomic_size_t arrivals;
    atomic_size_t passes; /* the first lane lowers it when time is up */
    atomic_bool abandoned;
    size_t elements;
    double core_gbs, latency_ns;
};

/* The `nth` barrier. It spins, since a pass is too short to wait for a wake-up. */
static bool meet(struct triad_bench *bench, size_t nth)
{
    bench->arrivals++;
    while (bench->arrivals < nth * bench->lane_count && !bench->abandoned)
        if (clock_steady_s() - bench->begun_s > limit_s)
            bench->abandoned = true;
    return !bench->abandoned;
}

/* Each thread touches its own pages first, which puts them on its NUMA node. Where page faults are slow it
 * makes do with less. It takes the pages that any program would get: asking for huge ones makes the kernel
 * compact memory, and the figure would depend on whether that worked. */
static void fill(const struct triad_bench *bench, struct memory_lane *lane)
{
    size_t count = (bench->lane_bytes / ELEMENT_BYTES - STAGGER) / FILL_STEP * FILL_STEP;
    char *start = lane->memory + (HUGE_PAGE - (uintptr_t)lane->memory % HUGE_PAGE) % HUGE_PAGE;

    lane->a = (double *)(void *)start;
    lane->b = lane->a + count + STAGGER;
    lane->c = lane->b + count + STAGGER;
    do {
        triad_fill(lane->a, lane->b, lane->c, lane->filled, lane->filled + FILL_STEP);
        lane->filled += FILL_STEP;
    } while (lane->filled < count && clock_steady_s() - bench->begun_s < fill_s);
    cache_evict(lane->a, lane->filled * sizeof(double), CACHE_LINE);
}

static void evict_sources(const struct memory_lane *lane, size_t elements)
{
    cache_evict(lane->b, elements * sizeof(double), CACHE_LINE);
    cache_evict(lane->c, elements * sizeof(double), CACHE_LINE);
}

static double gbs(size_t elements, double seconds)
{
    return (double)(elements * ELEMENT_BYTES) / seconds / 1e9;
}

static void work_alone(struct triad_bench *bench, struct memory_lane *lane)
{
    size_t elements = bench->elements;
    size_t hops = elements * sizeof(double) / CHASE_STRIDE;
    double figures[SOLO_PASSES];
    size_t count = 0;

    for (double begun_s = clock_steady_s();
         count < SOLO_PASSES && (count < 2 || clock_steady_s() - begun_s < solo_s); count++) {
        evict_sources(lane, elements);
        double before_s = clock_steady_s();

        bench->kernel->triad(lane->a, lane->b, lane->c, ++lane->scale, elements);
        figures[count] = gbs(elements, clock_steady_s() - before_s);
    }
    bench->core_gbs = quantile(figures, count, figure_quantile);
    lane->wrong |= !triad_is_right(lane->a, lane->scale, elements);
    hops = hops < CHASE_HOPS ? hops : CHASE_HOPS;
    chase_link(lane->a, hops, CHASE_STRIDE);
    for (count = 0; count < CHASES; count++) {
        cache_evict(lane->a, hops * CHASE_STRIDE, CHASE_STRIDE);
        double before_s = clock_steady_s();

        lane->wrong |= !chase_follow(lane->a, hops);
        figures[count] = (clock_steady_s() - before_s) * 1e9 / (double)hops;
    }
    bench->latency_ns = quantile(figures, CHASES, 0.5);
}

static void work(void *context, size_t index)
{
    struct triad_bench *bench = context;
    struct memory_lane *lane = &bench->lanes[index];
    size_t meetings = 0;
    size_t elements = SIZE_MAX;

    fill(bench, lane);
    if (!meet(bench, ++meetings))
        return;
    for (size_t i = 0; i < bench->lane_count; i++)
        elements = bench->lanes[i].filled < elements ? bench->lanes[i].filled : elements;
    double begun_s = clock_steady_s();

    for (size_t pass = 0; pass < bench->passes; pass++) {
        evict_sources(lane, elements);
        if (index == 0 && clock_steady_s() - begun_s > together_s)
            bench->passes = pass + 1;
        if (!meet(bench, ++meetings))
            return;
        lane->begun_s[pass] = clock_steady_s();
        bench->kernel->triad(lane->a, lane->b, lane->c, ++lane->scale, elements);
        lane->ended_s[pass] = clock_steady_s();
        if (!meet(bench, ++meetings))
            return;
    }
    lane->wrong = lane->scale > 0 && !triad_is_right(lane->a, lane->scale, elements);
    if (meet(bench, ++meetings) && index == 0) {
        bench->elements = elements;
        work_alone(bench, lane);
    }
}

static void sum_up(const struct triad_bench *bench, struct measurement *measurement)
{
    size_t passes = bench->passes;
    double figures[PASSES_MAX];

    for (size_t pass = 0; pass < passes; pass++) {
        double first_s = INFINITY;
        double last_s = 0;

        for (size_t i = 0; i < bench->lane_count; i++) {
            first_s = fmin(first_s, bench->lanes[i].begun_s[pass]);
            last_s = fmax(last_s, bench->lanes[i].ended_s[pass]);
        }
        figures[pass] = gbs(bench->elements * bench->lane_count, last_s - first_s);
    }
    measurement->summary.memory_gbs = quantile(figures, passes, figure_quantile);
    for (size_t i = 0; i < bench->lane_count; i++) {
        for (size_t pass = 0; pass < passes; pass++)
            figures[pass] =
                gbs(bench->elements, bench->lanes[i].ended_s[pass] - bench->lanes[i].begun_s[pass]);
        measurement->per_core[i].memory_gbs = quantile(figures, passes, figure_quantile);
    }
    measurement->summary.core_gbs = bench->core_gbs;
    measurement->summary.latency_ns = bench->latency_ns;
}

int memory_measure(const struct kernel *kernel, size_t max_bytes, bool gentle,
                   struct measurement *measurement, struct error *error)
{
    size_t count = gentle ? 1 : measurement->core_count;
    size_t wanted = ALL_BYTES / (count < 2 ? 2 : count);
    AUTO_FREE struct memory_lane *lanes = calloc(count, sizeof(*lanes));

    wanted = gentle ? GENTLE_BYTES : wanted < CORE_MIN_BYTES ? CORE_MIN_BYTES : wanted;
    size_t bytes = (wanted < max_bytes / count ? wanted : max_bytes / count) / HUGE_PAGE * HUGE_PAGE;
    size_t mapped = count * bytes + HUGE_PAGE;

    if (!lanes)
        return fail_memory(error);
    if (!cache_evict(lanes, 1, 1))
        return fail(error, -ENOTSUP, "this architecture's caches cannot be emptied");
    if (!bytes)
        return fail(error, -ENOMEM, "it needs %zu MB, and may use %zu", count * HUGE_PAGE / MEGABYTE,
                    max_bytes / MEGABYTE);
    char *memory = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return fail_errno(error, "cannot map %zu MB", mapped / MEGABYTE);
    for (size_t i = 0; i < count; i++)
        lanes[i].memory = memory + i * bytes;
    struct triad_bench bench = {.kernel = kernel,
                                .lanes = lanes,
                                .lane_count = count,
                                .lane_bytes = bytes,
                                .begun_s = clock_steady_s(),
                                .passes = gentle ? 0 : PASSES_MAX};
    double shares[CORES_MAX];
    int r = pinned_threads_run(measurement->per_core, count, work, &bench, limit_s, shares, error);

    munmap(memory, mapped);
    for (size_t i = 0; r == 0 && i < count; i++)
        if (lanes[i].wrong)
            r = fail(error, -EDOM, "CPU %lld read back wrong values from memory",
                     (long long)measurement->per_core[i].cpu);
    if (r == 0 && (bench.abandoned || quantile(shares, count, 0) < min_share))
        r = fail(error, -EBUSY, "the cores were busy");
    if (r == 0)
        sum_up(&bench, measurement);
    return r;
}
