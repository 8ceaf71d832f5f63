/* Work that may hang, done in a child that can be left behind. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/base/error.h"

struct aside {
    pid_t pid; /* or a negative errno */
    int reply;
};

/* Runs `work` in a copy of this process, which must have one thread. A failure shows in aside_finish. */
void aside_start(struct aside *aside, json_t *(*work)(const void *context), const void *context);

/* Waits for the child's JSON until `until_s` on the steady clock, and then kills it: -ETIMEDOUT. A reply with
 * "error" and "errno" is that failure. Otherwise the caller owns *reply. */
int aside_finish(struct aside *aside, double until_s, json_t **reply, struct error *error);

/* Like fork: returns true in the child, whose standard output is the reply. */
bool aside_fork(struct aside *aside);
