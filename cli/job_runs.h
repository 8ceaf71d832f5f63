/* Finding a job's runs in the store. */
#pragma once

#include "cli/cli.h"

struct run_query {
    const char *job; /* NULL for all */
    bool ended_too;
    /* Optional: called for each run, oldest first, with its user's ids. */
    int (*visit)(void *context, int folder, const struct record *record, struct error *error);
    void *context;
};

/* Returns the exit status, having said what went wrong. If that is 0, *list, if given, has the runs as
 * status_encode gives them. */
int cli_find_runs(const struct invocation *invocation, const struct run_query *query, json_t **list);
