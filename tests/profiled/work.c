/* A compute-bound program for the bench: work SECONDS [gaps]. Its three kernels take unequal shares of the
 * time. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEPT __attribute__((noinline))
enum { CELLS = 2048 };
static double cells[CELLS];
static volatile double result;

KEPT void relax(int sweeps)
{
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (int i = 1; i < CELLS; i++)
            cells[i] = (cells[i - 1] + cells[i] + 1) / 2.001;
}

KEPT void integrate(int points)
{
    for (int i = 1; i <= points; i++)
        result = sqrt(result + i);
}

KEPT void shuffle(unsigned count)
{
    unsigned state = count;

    for (unsigned i = 0; i < count; i++)
        state = (state ^ state >> 7) * 2654435761U + i;
    result += state & 1;
}

static double seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void compute(double for_s)
{
    for (double end_s = seconds() + for_s; seconds() < end_s;) {
        int scale = 1 + (int)(random() % 8);

        relax(12 * scale);
        integrate(9000 * scale);
        shuffle(20000 * (unsigned)scale);
    }
}

/* A shared machine's clock rate drifts by more than a profiler costs. So this spins on the clock, and prints
 * the share of the time in which it was interrupted or off its CPU. */
static void count_gaps(double for_s)
{
    const double gap_min_s = 1e-6;
    double last_s = seconds();
    double away_s = 0;

    for (double end_s = last_s + for_s; last_s < end_s;) {
        double now_s = seconds();

        away_s += now_s - last_s > gap_min_s ? now_s - last_s : 0;
        last_s = now_s;
    }
    printf("%.6f\n", away_s / for_s);
}

/* As deep as a real program's stack. */
KEPT void descend(int depth, void (*work)(double), double for_s)
{
    if (depth)
        descend(depth - 1, work, for_s);
    else
        work(for_s);
    result += 1;
}

int main(int argc, char **argv)
{
    if (argc > 2)
        compute(2);
    descend(20, argc > 2 ? count_gaps : compute, argc > 1 ? strtod(argv[1], NULL) : 1);
    return 0;
}
