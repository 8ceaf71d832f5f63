/* No progress for too long: `stalled` in silence, and `looping` while old output comes round again. */
#include <math.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "watchdogd/verdict/rules.h"

/* A learned limit is this many times the longest gap seen, once there have been enough to tell. */
static const double gap_factor = 5;
enum { GAPS_TO_LEARN = 5 };
/* With nothing learned, a job that computes gets this many times min_limit before it is warned. */
static const double unlearned_busy_factor = 3;
/* Writes to other files defer a stall to at most this many times its limit. */
static const double deferral_cap = 10;

struct limit {
    double seconds;
    enum { ACTS_NEVER, ACTS_IF_IDLE, ACTS_ALWAYS } acts;
    const char *source;
};

static double idle_for(const struct verdict_input *input)
{
    const struct activity *activity = &input->observation->activity;

    return activity->partial ? 0 : input->now_s - activity->busy_s;
}

static struct limit choose_limit(const struct verdict_input *input)
{
    const struct settings *settings = input->settings;
    const struct progress *progress = &input->observation->progress;
    double usual_gap_s = input->baseline->longest_gap_s;
    double learned_s = gap_factor * fmax(usual_gap_s, progress->longest_gap_s);

    if (settings->stall_s > 0 && settings->origin[SETTING_STALL] == ORIGIN_USER)
        return (struct limit){settings->stall_s, ACTS_ALWAYS, "the stall limit that you set"};
    if (settings->stall_s > 0)
        return (struct limit){settings->stall_s, settings->stall_when_busy ? ACTS_ALWAYS : ACTS_IF_IDLE,
                              "the site's stall limit"};
    /* A burst of lines at the start says nothing of the pace. */
    bool learned =
        (progress->gaps >= GAPS_TO_LEARN && progress->last_s >= GAPS_TO_LEARN * settings->poll_s) ||
        (isfinite(usual_gap_s) && baseline_can_act(input));
    struct limit limit = {settings->min_limit_s, learned ? ACTS_IF_IDLE : ACTS_NEVER, "min_limit"};

    if (!learned && idle_for(input) < settings->min_limit_s / 2) {
        limit.seconds *= unlearned_busy_factor;
        limit.source = "3x min_limit, as its pace is not yet known";
    }
    if (learned_s > limit.seconds) {
        limit.seconds = learned_s;
        limit.source = usual_gap_s >= progress->longest_gap_s ? "5x the longest pause in its good runs"
                                                              : "5x the longest pause so far";
    }
    /* Long steps excuse a long silence, but not a long rest if the good runs took none. */
    double rest_s = fmax(settings->min_limit_s, gap_factor * input->baseline->longest_idle_s);

    if (baseline_can_act(input) && isfinite(input->baseline->longest_idle_s) && rest_s < limit.seconds &&
        idle_for(input) >= rest_s)
        limit = (struct limit){rest_s, ACTS_IF_IDLE,
                               rest_s > settings->min_limit_s
                                   ? "5x the longest that its good runs were idle"
                                   : "min_limit, as its good runs were never idle for long"};
    /* Shorter silences cannot be told from the time between polls. */
    limit.seconds = fmax(limit.seconds, 2 * settings->poll_s);
    return limit;
}

static void explain(const struct verdict_input *input, const struct limit *limit, struct finding *finding)
{
    const struct observation *seen = input->observation;
    enum activity_state activity = activity_since(&seen->activity, input->now_s - limit->seconds / 2);
    bool idle = activity == ACTIVITY_IDLE;
    bool all_wait = seen->activity.blocked || (seen->survey.groups.count && !seen->survey.works);

    TEXT_FORMAT(finding->reason, "no progress for %s, past the limit of %s (%s)",
                DURATION(input->now_s - seen->progress.last_s), DURATION(limit->seconds), limit->source);
    if (seen->unanswered)
        TEXT_APPEND(finding->reason, "; its files do not answer");
    else if (seen->survey.note[0] && (seen->survey.blocked || !seen->survey.works))
        TEXT_APPEND(finding->reason, "; %s", seen->survey.note);
    else if (seen->activity.blocked)
        TEXT_APPEND(finding->reason, "; it is waiting for storage");
    else if (activity != ACTIVITY_UNKNOWN && !seen->survey.deadlocked)
        TEXT_APPEND(finding->reason, "; it is %s", idle ? "idle" : "busy");
    else if (seen->gpus.cause[0])
        TEXT_APPEND(finding->reason, "; whether its GPU works is unknown, since %s", seen->gpus.cause);
    if (seen->survey.unproven[0])
        TEXT_APPEND(finding->reason, "; %s", seen->survey.unproven);
    if (seen->misses_output)
        TEXT_SET(finding->advice, "Some of its output cannot be followed; check or give --prebench-watch.");
    else if (!idle && !seen->unanswered && !all_wait)
        TEXT_SET(finding->advice, "If its output is only buffered, unbuffer it: stdbuf -oL, python -u, or "
                                  "GFORTRAN_UNBUFFERED_ALL=y.");
}

/* Repeats that stopped long ago were only the last thing printed before a silence. */
static bool is_repeating(const struct verdict_input *input)
{
    const struct progress *progress = &input->observation->progress;

    return progress->repeat.strength &&
           4 * (progress->repeat.until_s - progress->last_s) >= input->now_s - progress->last_s;
}

/* Before the limit, a repeat is worth a warning if it is long, lasts, and is unlike this job's usual pauses.
 */
static bool is_unusual_repeat(const struct verdict_input *input)
{
    const struct progress *progress = &input->observation->progress;
    double usual_s =
        fmax(fmax(input->baseline->longest_gap_s, progress->longest_gap_s), input->settings->poll_s);

    return progress->repeat.strength == SIGN_STRONG &&
           (input->untimed || progress->repeat.until_s - progress->last_s > 2 * usual_s);
}

static void add_repeat(const struct sign *repeat, struct finding *finding)
{
    TEXT_APPEND(finding->reason, "%s%s", finding->reason[0] ? "; " : "", repeat->text);
    TEXT_SET(finding->quote, repeat->quote);
    TEXT_SET(finding->file, repeat->file);
    TEXT_SET(finding->advice, "If these lines do mean progress, say so with --prebench-progress.");
}

void judge_stall(const struct verdict_input *input, struct verdict *verdict)
{
    const struct observation *seen = input->observation;
    bool repeating = is_repeating(input);
    struct finding *finding = &verdict->of[repeating ? KIND_LOOPING : KIND_STALLED];
    struct limit limit = choose_limit(input);

    if (!seen->has_output && !seen->unanswered)
        return;
    double due_s = fmin(fmax(seen->progress.last_s, seen->activity.side_write_s) + limit.seconds,
                        seen->progress.last_s + deferral_cap * limit.seconds);

    verdict->stall_s = limit.seconds;
    if (input->now_s < due_s && !(repeating && is_unusual_repeat(input)))
        return;
    /* The progress may all be in the file that we cannot see. */
    if (limit.acts == ACTS_ALWAYS && !seen->misses_output)
        finding->act_s = due_s;
    else if (limit.acts != ACTS_NEVER &&
             idle_for(input) > fmin(limit.seconds, input->now_s - seen->progress.last_s) / 2)
        finding->act_s = fmax(due_s, seen->activity.busy_s + limit.seconds);
    finding->onset_s = seen->progress.last_s;
    finding->level = input->now_s >= finding->act_s ? LEVEL_ACT : LEVEL_WARN;
    if (input->now_s >= due_s)
        explain(input, &limit, finding);
    if (repeating)
        add_repeat(&seen->progress.repeat, finding);
}
