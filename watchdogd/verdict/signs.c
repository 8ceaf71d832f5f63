/* `diverged`, `plateau`, `flood`, and `looping` in so far as it needs no stall limit: what the output itself
 * shows to be amiss. */
#include <math.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "watchdogd/verdict/rules.h"

/* This much output with nothing new in it is a flood at any size, and so is this many times a good run's. */
static const int64_t repeated_flood_bytes = 16 << 20;
static const double usual_bytes_factor = 4;
/* After a crash message, a job gets this many times its longest pause to go on. */
static const double crash_gap_factor = 5;

static void report(struct finding *finding, const struct sign *sign, double act_s, double now_s,
                   const char *advice)
{
    finding->act_s = sign->unattributed ? NAN : act_s;
    finding->level = now_s >= finding->act_s ? LEVEL_ACT : LEVEL_WARN;
    finding->onset_s = sign->since_s;
    finding->onset_step = sign->step;
    TEXT_SET(finding->reason, sign->text);
    TEXT_SET(finding->quote, sign->quote);
    TEXT_SET(finding->file, sign->file);
    TEXT_SET(finding->advice,
             sign->unattributed ? "Another job may have written that, so it cannot stop this job." : advice);
}

/* The lines that follow a crash message at once are part of it. */
static bool has_crashed(const struct verdict_input *input)
{
    const struct progress *progress = &input->observation->progress;

    return progress->crash.strength && !input->untimed &&
           progress->last_s <= progress->crash.until_s + 2 * input->settings->poll_s;
}

static void judge_crash(const struct verdict_input *input, struct verdict *verdict)
{
    const struct observation *seen = input->observation;
    const struct sign *crash = &seen->progress.crash;
    struct finding *finding = &verdict->of[KIND_DIVERGED];
    struct finding *stalled = &verdict->of[KIND_STALLED];
    double quiet_s = fmax(fmax(seen->progress.last_s, crash->since_s), seen->activity.side_write_s);
    double usual_s = fmax(seen->progress.longest_gap_s, input->baseline->longest_gap_s);
    double due_s = quiet_s + fmax(persistence_s(input), fmin(crash_gap_factor * usual_s, verdict->stall_s));

    if (stalled->level) {
        TEXT_SET(stalled->quote, crash->quote);
        TEXT_SET(stalled->file, crash->file);
        stalled->advice[0] = '\0';
    }
    if (finding->level || input->now_s < due_s)
        return;
    report(finding, crash, crash->strength == SIGN_STRONG && !seen->misses_output ? due_s : NAN, input->now_s,
           "");
    TEXT_APPEND(finding->reason, " %s ago, and has neither ended nor gone on",
                DURATION(input->now_s - crash->since_s));
    if (stalled->level == LEVEL_WARN && !(stalled->act_s >= 0 && finding->level == LEVEL_WARN))
        stalled->level = LEVEL_NONE;
}

static void judge_diverged(const struct verdict_input *input, struct finding *finding)
{
    const struct progress *progress = &input->observation->progress;
    const struct sign *nan = &progress->nan;
    double now_s = input->now_s;
    double quiet_s =
        fmax(fmax(progress->last_s, progress->fatal.since_s), input->observation->activity.side_write_s);

    /* A program may take a while to write its restart files and go. */
    if (progress->fatal.strength && !input->untimed && now_s - quiet_s >= persistence_s(input)) {
        report(finding, &progress->fatal, now_s, now_s, "");
        TEXT_APPEND(finding->reason, " %s ago, and has neither ended nor gone on",
                    DURATION(now_s - progress->fatal.since_s));
        /* Unlike NaN, an I/O or MPI error often passes. */
        finding->repeats = progress->outcome == OUTCOME_NONCONVERGING;
    } else if (nan->strength && !(progress->last_s > nan->until_s + 2 * input->settings->poll_s)) {
        /* A value lapses when the job goes on without it, but not in silence. Only a profile's values do not
         * lapse, and those also persist by standing uncorrected. */
        double standing_s =
            isnan(nan->until_s) && !input->untimed ? nan->since_s + persistence_s(input) : NAN;

        report(finding, nan, nan->strength == SIGN_STRONG ? now_s : standing_s, now_s,
               "Check its input: the starting point, the time step or the learning rate.");
        finding->repeats = true;
    }
}

static void judge_flood(const struct verdict_input *input, struct finding *finding)
{
    const struct progress *progress = &input->observation->progress;
    double limit =
        fmax((double)input->settings->flood_limit_bytes, usual_bytes_factor * input->baseline->output_bytes);

    if (progress->repeated_bytes >= repeated_flood_bytes)
        TEXT_FORMAT(finding->reason,
                    "it has written %lld MiB with nothing new in it, past the limit of %lld MiB",
                    (long long)progress->repeated_bytes >> 20, (long long)repeated_flood_bytes >> 20);
    else if ((double)progress->bytes > limit)
        TEXT_FORMAT(finding->reason, "its output has grown to %.1f MiB, past the limit of %.1f MiB (%s)",
                    (double)progress->bytes / (1 << 20), limit / (1 << 20),
                    limit > (double)input->settings->flood_limit_bytes ? "4x that of its good runs"
                                                                       : "flood_limit");
    else
        return;
    finding->level = LEVEL_WARN;
    TEXT_SET(finding->file, progress->repeated_bytes >= repeated_flood_bytes ? progress->repeat.file
                                                                             : progress->largest_file);
    TEXT_SET(finding->advice, "It may fill your quota.");
}

void judge_signs(const struct verdict_input *input, struct verdict *verdict)
{
    const struct progress *progress = &input->observation->progress;
    struct finding *looping = &verdict->of[KIND_LOOPING];
    double now_s = input->now_s;
    double frozen_for_s =
        progress->frozen.strength ? progress->frozen.until_s - progress->frozen.since_s : -1;
    bool frozen = (!input->untimed && frozen_for_s >= persistence_s(input)) ||
                  (progress->frozen.strength == SIGN_STRONG &&
                   (input->untimed || frozen_for_s >= 2 * input->settings->poll_s));

    if (progress->cycle.strength == SIGN_STRONG || (progress->cycle.strength && looping->level < LEVEL_ACT)) {
        report(looping, &progress->cycle, progress->cycle.strength == SIGN_STRONG ? now_s : NAN, now_s,
               "Restart it from a changed geometry, with a smaller step or a computed Hessian.");
        looping->repeats = true;
    } else if (frozen && !looping->level && !verdict->of[KIND_STALLED].level && !progress->repeat.strength) {
        /* A healthy "step 7 dt=0.01" looks the same. */
        report(looping, &progress->frozen, NAN, now_s,
               "If that is normal, name its counter with --prebench-progress.");
    }
    if (progress->plateau.strength && !looping->level)
        report(&verdict->of[KIND_PLATEAU], &progress->plateau, NAN, now_s,
               "Healthy runs do this too; have a look at it.");
    judge_diverged(input, &verdict->of[KIND_DIVERGED]);
    if (has_crashed(input))
        judge_crash(input, verdict);
    /* One trouble gives one warning. */
    if (verdict->of[KIND_DIVERGED].level && looping->level == LEVEL_WARN)
        looping->level = LEVEL_NONE;
    judge_flood(input, &verdict->of[KIND_FLOOD]);
}
