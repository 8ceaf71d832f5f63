#include "tests/bench/score_trace.h"

#include <math.h>

#include "common/base/text.h"

const char *const fault_names[] = {"none",
                                   "hang, idle",
                                   "hang, spinning",
                                   "loop, heartbeat",
                                   "loop, repeated block",
                                   "loop, optimiser cycle",
                                   "loop, NaN",
                                   "loop, ever new output",
                                   "slowdown"};

/* SplitMix64. */
static uint64_t next_bits(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

double random_between(uint64_t *state, double low, double high)
{
    return low + (high - low) * ((double)(next_bits(state) >> 11) + 0.5) / 0x1p53;
}

static bool one_in(uint64_t *state, double count)
{
    return random_between(state, 0, count) < 1;
}

static double log_between(uint64_t *state, double low, double high)
{
    return exp(random_between(state, log(low), log(high)));
}

/* Log-normal, with a mean of one. */
static double scatter(uint64_t *state, double sigma)
{
    double radius = sqrt(-2 * log(random_between(state, 0, 1)));

    return exp(sigma * radius * cos(random_between(state, 0, 2 * M_PI)) - sigma * sigma / 2);
}

void workload_draw(struct workload *workload, enum fault fault, uint64_t *random)
{
    workload->optimiser = one_in(random, 2) || fault == FAULT_CYCLE;
    workload->nominal_s = log_between(random, 1800, 8 * 3600);
    workload->steps =
        (int)(workload->optimiser ? log_between(random, 20, 100) : log_between(random, 50, 2000));
    workload->sigma = random_between(random, 0.2, 1);
    workload->buffered = one_in(random, 5);
    workload->checkpoint_s = one_in(random, 3) ? workload->nominal_s * log_between(random, 0.005, 0.05) : 0;
    workload->suspended = one_in(random, 10);
}

void trace_start(struct trace *trace, const struct workload *workload, enum fault fault, uint64_t *random)
{
    *trace = (struct trace){.workload = workload, .random = next_bits(random), .fault = fault};
    trace->steps = (int)(workload->steps * (workload->optimiser ? random_between(random, 0.85, 1.15) : 1));
    /* The paper's good repeats differ by up to a quarter. */
    trace->step_s = workload->nominal_s / workload->steps * random_between(random, 0.89, 1.11);
    trace->fault_step = fault ? (int)(trace->steps * random_between(random, 0.1, 0.9)) : INT32_MAX;
    trace->slowdown = log_between(random, 5, 50);
    trace->suspend_step = workload->suspended ? (int)random_between(random, 0, trace->steps) : -1;
}

bool trace_is_faulty(const struct trace *trace)
{
    return trace->step > trace->fault_step;
}

static void print_step(struct trace *trace, struct stretch *stretch)
{
    enum fault fault = trace_is_faulty(trace) ? trace->fault : FAULT_NONE;
    int step = fault == FAULT_REPEATED_BLOCK ? trace->fault_step : trace->step;
    /* A cycle, and a repeated block, draw the same values again. */
    uint64_t seed = (uint64_t)(fault == FAULT_CYCLE ? step % (2 + trace->fault_step % 3) : step);
    double left = exp(-6.0 * (fault == FAULT_CYCLE || fault == FAULT_ENDLESS ? trace->fault_step : step) /
                      trace->steps);
    double force = 0.2 * left * scatter(&seed, 0.4);
    double energy = fault == FAULT_NAN ? NAN : -400 + 0.1 * left * scatter(&seed, 0.1);

    if (!trace->workload->optimiser) {
        TEXT_FORMAT(stretch->text, "step %d  energy = %.8f  residual = %.6e\n", step, energy,
                    isnan(energy) ? NAN : force);
        return;
    }
    TEXT_FORMAT(stretch->text,
                "%s SCF Done:  E(RB3LYP) =  %.9f     A.U. after   12 cycles\n"
                " Step number %3d out of a maximum of 999\n"
                " Maximum Force            %.6f     0.000450     NO\n"
                " RMS     Force            %.6f     0.000300     NO\n"
                " Maximum Displacement     %.6f     0.001800     NO\n",
                step == 1 ? " Entering Gaussian System\n NAtoms=   30\n" : "", energy, step, force,
                force * scatter(&seed, 0.1) / 4, force * scatter(&seed, 0.3) * 5);
    /* Gaussian prints kilobytes a step, so a buffer holds back only a few of them. */
    for (int row = 1; row <= 12; row++)
        TEXT_APPEND(stretch->text, " %6d %14.9f %14.9f\n", row, force * scatter(&seed, 1),
                    force * scatter(&seed, 1));
}

static bool next_pause(struct trace *trace, struct stretch *stretch)
{
    const struct workload *workload = trace->workload;

    if (trace->step == trace->suspend_step) {
        trace->suspend_step = -1;
        *stretch = (struct stretch){log_between(&trace->random, 600, 3 * 3600), IS_SUSPENDED, false, ""};
        return true;
    }
    if (workload->checkpoint_s <= 0 || trace->saved || trace_is_faulty(trace) ||
        trace->step % (workload->steps / 4) != workload->steps / 4 - 1)
        return false;
    trace->saved = true;
    *stretch = (struct stretch){workload->checkpoint_s * scatter(&trace->random, 0.5), SAVES, false, ""};
    return true;
}

bool trace_next(struct trace *trace, struct stretch *stretch)
{
    if (trace->step >= trace->steps && (!trace->fault || trace->fault == FAULT_SLOWDOWN))
        return false;
    if (next_pause(trace, stretch))
        return true;
    trace->step++;
    trace->saved = false;
    enum fault fault = trace_is_faulty(trace) ? trace->fault : FAULT_NONE;

    if (fault == FAULT_IDLE_HANG || fault == FAULT_SPINNING_HANG) {
        *stretch = (struct stretch){3600, fault == FAULT_IDLE_HANG ? WAITS : COMPUTES, false, ""};
    } else if (fault == FAULT_HEARTBEAT) {
        *stretch = (struct stretch){30, WAITS, false, ""};
        TEXT_FORMAT(stretch->text, "%02d:%02d:%02d waiting for workers\n", trace->step / 120 % 24,
                    trace->step / 2 % 60, trace->step % 2 * 30);
    } else {
        double seconds = trace->step_s * scatter(&trace->random, trace->workload->sigma);

        *stretch =
            (struct stretch){seconds * (fault == FAULT_SLOWDOWN ? trace->slowdown : 1), COMPUTES, true, ""};
        print_step(trace, stretch);
    }
    return true;
}
