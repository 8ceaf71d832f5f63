/* Synthetic runs for the scorecard. doc/figures.md describes the model. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum fault {
    FAULT_NONE,
    FAULT_IDLE_HANG,
    FAULT_SPINNING_HANG,
    FAULT_HEARTBEAT,
    FAULT_REPEATED_BLOCK,
    FAULT_CYCLE,
    FAULT_NAN,
    FAULT_ENDLESS,
    FAULT_SLOWDOWN,
    FAULT_COUNT
};
extern const char *const fault_names[];

/* What the runs of one workload have in common. */
struct workload {
    bool optimiser; /* it prints as Gaussian does; otherwise it is an unknown program */
    double nominal_s;
    int steps;
    double sigma; /* of the logarithm of a step's time */
    bool buffered;
    double checkpoint_s; /* or 0 */
    bool suspended;
};

/* A stretch of a run, and what is printed at its end. */
struct stretch {
    double seconds;
    enum { COMPUTES, WAITS, SAVES, IS_SUSPENDED } doing;
    bool is_step;
    char text[1024];
};

struct trace {
    const struct workload *workload;
    uint64_t random;
    enum fault fault;
    int fault_step;
    double slowdown;
    double step_s;
    int steps;
    int step;
    int suspend_step;
    bool saved;
};

double random_between(uint64_t *state, double low, double high);
void workload_draw(struct workload *workload, enum fault fault, uint64_t *random);
void trace_start(struct trace *trace, const struct workload *workload, enum fault fault, uint64_t *random);
/* Returns false when the run has finished. */
bool trace_next(struct trace *trace, struct stretch *stretch);
bool trace_is_faulty(const struct trace *trace);
