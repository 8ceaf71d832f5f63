/* Whether a look can leave a job's processes alone. Finding and examining them is most of what a look costs,
 * and while a job goes on as before, it shows nothing new. A look that does examine them is a survey. */
#pragma once

#include "watchdogd/observe/files.h"
#include "watchdogd/observe/process_set.h"

enum { LOOKS_PER_SURVEY = 12 };

/* Start from zeros. */
struct glance {
    size_t surveys;
    size_t since_survey; /* looks */
    int64_t grown;       /* what the output has grown by in those */
    double cpu_s;
    bool computing; /* at the last look that could tell */
};

/* For a job that is far from any verdict. It reads at most one file of /proc for each known process. */
bool glance_suffices(struct glance *glance, const struct process_set *processes, const struct files *files);

/* Call one of these after each look. The second returns the output's growth since the survey before. */
void glance_taken(struct glance *glance, struct files *files, int64_t grown);
int64_t glance_surveyed(struct glance *glance, const struct process_set *processes, int64_t grown);
