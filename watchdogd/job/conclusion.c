#include "watchdogd/job/conclusion.h"

#include <math.h>

#include "common/base/text.h"

static const double signal_polls = 3;

/* A name that the user or the launch has given stays. Returns whether it set this one. */
static bool fill_in(char *name, size_t size, const char *value)
{
    bool fills = !name[0] && value[0];

    if (fills)
        text_set(name, size, value);
    return fills;
}
#define FILL_IN(array, value) fill_in(array, sizeof(array), value)

void record_take_image(struct record *record, const struct claim *claim)
{
    char name[sizeof(record->configuration.build)];

    TEXT_SET(record->image, claim->image);
    image_short_name(claim->image, name, sizeof(name));
    FILL_IN(record->configuration.environment, claim->image[0] ? "container" : "");
    FILL_IN(record->configuration.build, name);
}

void record_begin(struct record *record, const struct claim *claim)
{
    record->startup_s = fmax(claim->startup_s, 0);
    record->load_s = fmax(claim->load_s, 0);
    record->total_s += record->startup_s;
}

/* Slurm starts a script again from its top, and one that has checkpoints then does only what is left. */
static void take_start(struct record *record, const struct work *work)
{
    bool resumed = work->resumed || (record_is_rerun(record) && !work->afresh);

    record->start = resumed || work->first_step > 0 ? START_RESUMED : START_AFRESH;
    record->first_step = resumed ? 0 : work->first_step;
}

bool record_follow(struct record *record, const struct observation *observation)
{
    const struct progress *progress = &observation->progress;
    bool resized = !text_equal(record->configuration.size, progress->size) ||
                   !text_equal(record->configuration.task, progress->work.task);
    const struct event *stop = record_stopped_by(record);
    double first_step = record->first_step;

    take_start(record, &progress->work);
    resized |= record->first_step != first_step;
    resized |= FILL_IN(record->configuration.environment, observation->startup.seen ? "container" : "");
    resized |= FILL_IN(record->configuration.build, observation->startup.image);
    /* An observer that never answered has not been told what the launch took. */
    record->startup_s = fmin(fmax(record->startup_s, observation->startup.seconds), record->total_s);
    record->load_s = fmin(fmax(record->load_s, observation->startup.load_s), record->startup_s);
    gpu_use_update(&record->gpus, &observation->gpus);
    /* What a launcher prints as it is killed is no progress. */
    if (!stop || stop->action == ACTION_SIGNAL) {
        record->position = progress->position;
        record->curve = progress->curve;
        record->inner_curve = progress->inner_curve;
    }
    record->illegal_instruction |= progress->illegal_instruction;
    record->output_bytes = progress->bytes;
    TEXT_SET(record->configuration.size, progress->size);
    TEXT_SET(record->configuration.task, progress->work.task);
    return resized;
}

/* A job that exits as soon as it gets our signal was stopped by it. One that works on and ends well was not.
 */
static bool has_stopped(const struct record *record, const struct progress *progress, double poll_s)
{
    const struct event *action = record_stopped_by(record);

    return action && (action->action != ACTION_SIGNAL || record->outcome != OUTCOME_FINISHED ||
                      (progress->outcome != OUTCOME_FINISHED &&
                       record->total_s < action->seconds + signal_polls * poll_s));
}

void record_conclude(struct record *record, const struct observation *observation, double poll_s)
{
    const struct progress *progress = &observation->progress;
    bool objects = progress->outcome != OUTCOME_UNKNOWN && progress->outcome != OUTCOME_FINISHED &&
                   !progress->ends_quietly;

    record_follow(record, observation);
    FILL_IN(record->configuration.environment, "host");
    record->compute_s = record_work_s(record);
    record->to_be_continued = progress->work.to_be_continued && progress->outcome == OUTCOME_UNFINISHED &&
                              progress->nan.strength != SIGN_STRONG && !record->illegal_instruction;
    record->longest_idle_s = observation->activity.longest_idle_s;
    if (observation->has_output)
        record->longest_gap_s = fmax(progress->longest_gap_s, record->compute_s - progress->last_s);
    /* A script can catch Slurm's signal and exit with 0, and it often does so whatever its program did. */
    if (has_stopped(record, progress, poll_s) || record->trial.cut_short || progress->cancelled)
        record->outcome = OUTCOME_STOPPED;
    /* Some programs exit with a status above 0 when they stop to be continued. */
    else if (objects && (record->outcome != OUTCOME_FAILED || progress->outcome == OUTCOME_NONCONVERGING ||
                         record->to_be_continued))
        record->outcome = progress->outcome;
    else if (record->outcome == OUTCOME_FINISHED &&
             (progress->nan.strength == SIGN_STRONG || record->illegal_instruction))
        record->outcome = OUTCOME_FAILED;
    /* Unless its output was read to the end, its program may have failed. */
    else if (record->outcome == OUTCOME_RUNNING ||
             (record->outcome == OUTCOME_FINISHED && observation->unanswered))
        record->outcome = OUTCOME_UNKNOWN;
}
