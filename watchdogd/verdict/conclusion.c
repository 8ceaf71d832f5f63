#include "watchdogd/verdict/conclusion.h"

#include <math.h>

#include "common/text.h"

bool record_follow(struct record *record, const struct observation *observation)
{
    const struct progress *progress = &observation->progress;
    bool resized = !text_equal(record->configuration.size, progress->size);

    record->position = progress->position;
    record->curve = progress->curve;
    record->illegal_instruction |= progress->illegal_instruction;
    record->output_bytes = progress->bytes;
    TEXT_SET(record->configuration.size, progress->size);
    return resized;
}

void record_conclude(struct record *record, const struct observation *observation)
{
    const struct progress *progress = &observation->progress;
    bool objects = progress->outcome != OUTCOME_UNKNOWN && progress->outcome != OUTCOME_FINISHED &&
                   !progress->ends_quietly;

    record_follow(record, observation);
    record->longest_idle_s = observation->activity.longest_idle_s;
    if (observation->has_output)
        record->longest_gap_s = fmax(progress->longest_gap_s, record->total_s - progress->last_s);
    /* A script can catch Slurm's signal and exit with 0, and it often does so whatever its program did. */
    if (record_stopped_by(record) || record->trial.cut_short || progress->cancelled)
        record->outcome = OUTCOME_STOPPED;
    else if (objects && (record->outcome != OUTCOME_FAILED || progress->outcome == OUTCOME_NONCONVERGING))
        record->outcome = progress->outcome;
    else if (record->outcome == OUTCOME_FINISHED &&
             (progress->nan.strength == SIGN_STRONG || record->illegal_instruction))
        record->outcome = OUTCOME_FAILED;
    /* Unless its output was read to the end, its program may have failed. */
    else if (record->outcome == OUTCOME_RUNNING ||
             (record->outcome == OUTCOME_FINISHED && observation->unanswered))
        record->outcome = OUTCOME_UNKNOWN;
}
