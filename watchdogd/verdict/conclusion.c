#include "watchdogd/verdict/conclusion.h"

#include <math.h>

void record_conclude(struct record *record, const struct observation *observation)
{
    const struct progress *progress = &observation->progress;

    if (observation->has_output)
        record->longest_gap_s = fmax(progress->longest_gap_s, record->total_s - progress->last_s);
    /* A script can catch Slurm's signal and exit with 0. */
    if (record_stopped_by(record) || progress->cancelled)
        record->outcome = OUTCOME_STOPPED;
    else if (record->outcome == OUTCOME_RUNNING)
        record->outcome = OUTCOME_UNKNOWN;
}
