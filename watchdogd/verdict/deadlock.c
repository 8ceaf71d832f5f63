/* What a survey of all nodes proves: a deadlock, which is `stalled`, or a crash that the job has outlived,
 * which is `diverged`. Neither needs a baseline or any output. */
#include <math.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "watchdogd/verdict/rules.h"

/* A warning harms nothing, so a shorter proof will do for it. */
static const double warn_after_s = 12;

static void judge_crash(const struct verdict_input *input, struct finding *finding)
{
    const struct observation *seen = input->observation;
    const struct survey *survey = &seen->survey;
    double limit_s = settings_deadlock_limit_s(input->settings);
    double idle_from_s = fmax(seen->activity.busy_s, seen->progress.last_s);

    /* The tasks of a farm fail one by one while the others work on. */
    if (!survey->crash.status || !survey->complete || finding->level || input->now_s < idle_from_s + limit_s)
        return;
    finding->onset_s = idle_from_s;
    finding->act_s =
        idle_from_s + fmax(fmax(limit_s, input->settings->min_limit_s), input->settings->stall_s);
    finding->level = input->now_s >= finding->act_s ? LEVEL_ACT : LEVEL_WARN;
    TEXT_FORMAT(
        finding->reason,
        "task %lld of step %lld on %s has failed with status %d, and the others have done nothing for %s",
        (long long)survey->crash.task, (long long)survey->crash.step_id, survey->crash_node,
        shell_status((int)survey->crash.status), DURATION(input->now_s - idle_from_s));
    TEXT_SET(finding->advice, "With srun --kill-on-bad-exit, a step ends as soon as one of its tasks fails.");
}

void judge_deadlock(const struct verdict_input *input, struct verdict *verdict)
{
    const struct survey *survey = &input->observation->survey;
    struct finding *finding = &verdict->of[KIND_STALLED];
    double limit_s = settings_deadlock_limit_s(input->settings);
    double from_s = fmax(survey->deadlock_from_s,
                         fmax(input->observation->progress.last_s, input->observation->activity.gpu_s));
    double proven_s = survey->deadlock_to_s - from_s;

    if (!survey->deadlocked) {
        judge_crash(input, &verdict->of[KIND_DIVERGED]);
        return;
    }
    if (proven_s < fmin(limit_s / 2, warn_after_s))
        return;
    bool due = survey->complete && proven_s >= limit_s;

    /* judge_stall has given the reason already if a stall limit has passed. */
    if (!finding->level)
        TEXT_FORMAT(finding->reason, "no progress for %s",
                    DURATION(input->now_s - input->observation->progress.last_s));
    TEXT_APPEND(finding->reason, "; it is deadlocked: for %s all its threads have waited for each other",
                DURATION(proven_s));
    if (due)
        TEXT_APPEND(finding->reason, ", past the limit of %s (deadlock_limit)", DURATION(limit_s));
    if (survey->complete)
        finding->act_s = fmin(finding->act_s, from_s + limit_s);
    finding->onset_s = input->observation->progress.last_s;
    finding->level = due || finding->level == LEVEL_ACT ? LEVEL_ACT : LEVEL_WARN;
    finding->advice[0] = '\0';
}
