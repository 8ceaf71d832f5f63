/* Running Podman and Slurm's commands, which may take minutes and whose complaints the user needs. */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"

/* Time that may be spent waiting. It does not run out while the job is suspended. */
struct deadline {
    double limit_s;
    double spent_s;
    double at_s;
};

struct deadline deadline_of(double seconds);
/* Sleeps for a moment. Returns false once the time has run out. */
bool deadline_nap(struct deadline *deadline);

struct tool_call {
    const char *const *argv;  /* argv[0] is looked up in the caller's PATH */
    char *const *environment; /* NULL for the caller's */
    int input;                /* a descriptor, or 0 for none */
};

/* Returns -ECHILD if it failed, with the end of its standard error as the message, and -ETIMEDOUT if it had
 * to be ended. Once it has ended by itself, *output is its standard output, which the caller frees. */
int tool_run(const struct tool_call *call, struct deadline *deadline, char **output, struct error *error);
