/* What a job's output says of its progress. Times are on the run's clock. */
#pragma once

#include "common/fields.h"

struct progress {
    double last_s; /* of the latest progress; 0 before any */
    double longest_gap_s;
    int64_t gaps;   /* how many looks found progress */
    bool cancelled; /* Slurm has written that it is ending the job */
};
extern const struct field progress_fields[];

void progress_mark(struct progress *progress, double now_s);
