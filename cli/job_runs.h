/* Finding a job's runs in the store. */
#pragma once

#include "cli/cli.h"

struct run_query {
    const char *job; /* NULL for all */
    enum store_area area;
    /* Called user by user, with that user's uid, for each run from the oldest on. */
    int (*visit)(void *context, int folder, const struct record *record, struct error *error);
    void *context;
    bool may_be_absent; /* a job with no run is no failure */
};

/* Returns the exit status, having said what went wrong. */
int cli_find_runs(const struct invocation *invocation, const struct run_query *query);
