/* All that the store has on some runs of a job. */
#pragma once

#include "common/model/record.h"
#include "watchdogd/observe/timeline.h"
#include "watchdogd/stacks/selection.h"

/* An array can have thousands of runs. Those without an event give way. */
enum { REPORT_RUNS_MAX = 20, BAND_POINTS = 33 };

/* When the workload's other good runs had made so many steps. */
struct band {
    size_t runs;
    double steps[BAND_POINTS], earliest_s[BAND_POINTS], latest_s[BAND_POINTS];
};

struct run_data {
    struct record record;
    struct selection selection;
    struct stored_timeline *timeline; /* NULL if there is none */
    struct band band;
};

/* Start from zeros. */
struct report_data {
    size_t count, left_out;
    struct run_data *item[REPORT_RUNS_MAX];
};

/* With the uid of the folder's user. `damaged` may be NULL. */
int report_data_add(struct report_data *runs, int folder, const struct record *record,
                    void (*damaged)(void *context, const char *message));
void report_data_free(struct report_data *runs);
