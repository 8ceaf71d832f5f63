/* What a job, or one of its ranks, mostly does, judged by its stacks alone. */
#pragma once

#include "watchdogd/stacks/selection.h"

enum cause {
    CAUSE_UNKNOWN,
    CAUSE_COMPUTING,
    CAUSE_SPINNING,
    CAUSE_WAITING,
    CAUSE_WAITING_IO,
    CAUSE_WAITING_LOCK,
    CAUSE_WAITING_RANK,
    CAUSE_MEMORY,
    CAUSE_OVERSUBSCRIBED,
    CAUSE_SLOW_NODE,
};

struct stack_class {
    enum cause cause; /* up to CAUSE_WAITING_RANK, and never CAUSE_SPINNING: stacks cannot tell that */
    char manner[48];  /* "waiting for a lock"; empty if it computes */
    char place[240];  /* "flock, called from save"; empty without stacks */
    char process[32];
};

/* Of one rank if `step` and `rank` are given, or else of all. */
void stack_classify(const struct selection *selection, const char *step, const char *rank,
                    struct stack_class *class);

/* A launcher, or a thread that only waits for its children. */
bool is_launcher_thread(const struct cursor *at);
/* The stack's weight: how many threads were there, on average. */
double threads_at(const struct cursor *at);
/* Whether one of its kernel frames starts with one of the NULL-terminated prefixes. */
bool kernel_is_in(const struct cursor *at, const char *const *prefixes);
