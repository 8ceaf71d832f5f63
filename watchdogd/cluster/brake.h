/* The cluster-wide brake. Each node leaves a mark in the store for every job that stalls, and counts the
 * marks before it stops a job. The functions run as the service account, and can block. */
#pragma once

#include "common/base/fields.h"

struct stall {
    int64_t uid;
    char run[17]; /* a hash of the run's id */
    double time;  /* Unix time */
};
extern const struct field stall_fields[];

int brake_mark(const char *store, const struct stall *stall, struct error *error);

/* Whether `jobs` runs have stalled within `window_s` of `own`, a run that is about to be stopped. Users can
 * fake stalls, so those of any one other user count for at most a third. It fails if no mark could be left,
 * since the count then means nothing. */
int brake_holds(const char *store, const struct stall *own, int64_t jobs, double window_s, bool *holds,
                struct error *error);
