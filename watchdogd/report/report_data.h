/* All that the store has on some runs of a job. */
#pragma once

#include "common/model/record.h"
#include "watchdogd/observe/timeline.h"
#include "watchdogd/stacks/selection.h"

/* An array can have thousands of runs. Those without an event give way. */
enum { DOSSIERS_MOST = 20, BAND_POINTS = 33 };

/* When the workload's other good runs had made so many steps. */
struct band {
    size_t runs;
    double steps[BAND_POINTS], earliest_s[BAND_POINTS], latest_s[BAND_POINTS];
};

struct dossier {
    struct record record;
    struct selection selection;
    struct told_history *history; /* NULL if there is none */
    struct band band;
};

/* Start from zeros. */
struct dossiers {
    size_t count, left_out;
    struct dossier *item[DOSSIERS_MOST];
};

/* With the ids of the folder's user. `damaged` may be NULL. */
int dossiers_add(struct dossiers *dossiers, int folder, const struct record *record,
                 void (*damaged)(void *context, const char *message));
void dossiers_free(struct dossiers *dossiers);
