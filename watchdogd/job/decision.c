#include "watchdogd/job/decision.h"

#include <math.h>

#include "common/base/duration.h"
#include "common/base/text.h"

static const char *lasting_obstacle(const struct job_model *job, bool requeues)
{
    bool at_cap = job->restarts >= job->settings.max_requeues;

    /* A script can requeue itself when it is cancelled or gets a signal. */
    if (!requeues)
        return at_cap && job->restarts > 0 && job->place == IN_BATCH_JOB
                   ? "it has started again after being stopped, as often as max_requeues allows"
                   : NULL;
    if (job->place == OUTSIDE_SLURM)
        return "only Slurm can requeue";
    if (job->place == IN_STEP)
        return "only a job that sbatch submitted with prebench on can be requeued";
    if (!job->info.requeue_allowed)
        return "Slurm does not allow this job to be requeued (--no-requeue)";
    /* Its origin carries the requeue out, later, and this cluster's record of the job does not show that. */
    if (job->info.on_sibling)
        return "it was submitted to another cluster of the federation, where prebench could not release it";
    if (at_cap)
        return "it has had all the requeues that max_requeues allows";
    if (job->observation.progress.earlier_finished && job->settings.origin[SETTING_ACTION] != ORIGIN_USER)
        return "a rerun would repeat a program that has finished well, which only --prebench-action=requeue "
               "allows";
    return NULL;
}

/* An outage of storage looks like a stall of every job, and keeps the user from snoozing. */
static const char *passing_obstacle(const struct job_model *job, const struct job_input *in, bool requeues)
{
    if (requeues && in->at_requeue_limit)
        return "its user has had all the requeues on this node that node_requeues_per_hour allows";
    if (job->observation.unanswered)
        return "its files do not answer, so the fault may lie with the storage";
    if (job->observation.activity.blocked)
        return "it is waiting for storage, where the fault may lie";
    if (job->store_failed)
        return "the store cannot be used, so the fault may lie with the storage";
    if (in->switched_off || (job->place != OUTSIDE_SLURM && !job->settings.enabled))
        return "an admin has switched prebench off";
    return job->brake[0] ? job->brake : NULL;
}

struct decision decision_make(const struct job_model *job, const struct job_input *in, enum action wanted)
{
    bool requeues = wanted == ACTION_REQUEUE || wanted == ACTION_HOLD;
    const char *lasting = lasting_obstacle(job, requeues);
    const char *why_not = lasting ? lasting : passing_obstacle(job, in, requeues);

    if (wanted == ACTION_FLAG || !why_not)
        return (struct decision){.action = wanted};
    return (struct decision){ACTION_FLAG, why_not, .passes = !lasting};
}

enum action decision_wanted(const struct job_model *job, const struct finding *finding)
{
    if (job->settings.response.action != ACTION_REQUEUE)
        return job->settings.response.action;
    /* It could not be released, and Slurm starts it again by itself. */
    if (job->record.scrontab)
        return ACTION_CANCEL;
    /* Whoever started `prebench run` can start it again. */
    if (job->place == OUTSIDE_SLURM && job->settings.origin[SETTING_ACTION] == ORIGIN_USER)
        return ACTION_CANCEL;
    const struct diagnosis *diagnosis = &job->record.diagnosis;
    bool again = diagnosis->surveyed && diagnosis->deadlock && diagnosis->deadlock == job->earlier_deadlock;

    return finding->repeats || again ? ACTION_HOLD : ACTION_REQUEUE;
}

void decision_describe(const struct job_model *job, const struct decision *decision, char *text, size_t size)
{
    static const char *const deeds[] = {
        [ACTION_FLAG] = "flagged and left running",
        [ACTION_REQUEUE] = "requeued",
        [ACTION_HOLD] = "requeued and held, since a rerun would end the same way",
        [ACTION_CANCEL] = "cancelled",
        [ACTION_SIGNAL] = "sent SIG",
    };

    text_append(text, size, "%s%s", deeds[decision->action],
                decision->action == ACTION_SIGNAL ? job->settings.response.signal_name : "");
    if (decision->action == ACTION_CANCEL && job->record.scrontab)
        text_append(text, size, " for this time only, since scrontab will start it again");
    if (decision->why_not)
        text_append(text, size, ", because %s", decision->why_not);
    text_append(text, size, ".%s", decision->passes ? " The action follows when that has passed." : "");
}

static void begin_event(const struct job_model *job, enum kind kind, const struct finding *finding,
                        enum level level, struct event *event)
{
    *event = (struct event){.level = level, .seconds = job->record.total_s};
    event->onset_s = fmax(finding->onset_s, 0);
    event->onset_step = finding->onset_step;
    TEXT_SET(event->kind, kind_names[kind]);
    TEXT_SET(event->reason, finding->reason);
    TEXT_SET(event->quote, finding->quote);
    TEXT_SET(event->file, finding->file);
    if (kind == KIND_STALLED && job->departure.job_id)
        TEXT_APPEND(event->reason, "; task %lld of step %lld has left with status %d, and the others go on",
                    (long long)job->departure.task, (long long)job->departure.step_id,
                    shell_status((int)job->departure.status));
}

void decision_warning(const struct job_model *job, const struct job_input *in, enum kind kind,
                      const struct finding *finding, struct event *event)
{
    struct decision decision = decision_make(job, in, decision_wanted(job, finding));
    double wait_s = fmax(finding->act_s - job->record.total_s, 0) + job->settings.grace_s;

    begin_event(job, kind, finding, LEVEL_WARN, event);
    TEXT_SET(event->advice, finding->advice);
    TEXT_SET(event->diagnosis, job->record.diagnosis.surveyed ? job->record.diagnosis.text : "");
    if (isnan(finding->act_s)) {
        TEXT_SET(event->response, "As things stand it is left running.");
        return;
    }
    TEXT_FORMAT(event->response, "If this goes on, in %s it will be ", DURATION(wait_s));
    decision_describe(job, &decision, event->response, sizeof(event->response));
    if ((decision.action != ACTION_FLAG || decision.passes) && !job->record.action_locked)
        TEXT_APPEND(event->advice, "%sFor more time: prebench snooze %s 1h", event->advice[0] ? " " : "",
                    job->record.job);
}

void decision_action(const struct job_model *job, const struct job_input *in, const struct finding *finding,
                     const struct decision *decision, struct event *event)
{
    begin_event(job, job->kind, finding, LEVEL_ACT, event);
    event->action = decision->action;
    TEXT_SET(event->response, "It was ");
    decision_describe(job, decision, event->response, sizeof(event->response));
    if (decision->action == ACTION_HOLD)
        TEXT_FORMAT(event->advice, "Fix its input, then: scontrol release %s. ", job->record.job);
    if (decision->action == ACTION_FLAG && !decision->why_not)
        TEXT_SET(event->advice, "The action requeue or cancel would have stopped it here. ");
    if (decision->action == ACTION_CANCEL)
        TEXT_FORMAT(event->advice, "%s ", event_remedy(event));
    TEXT_APPEND(event->advice, "Details: prebench report %s", job->record.job);
    TEXT_SET(event->diagnosis,
             in->diagnosis_is_fresh || job->record.diagnosis.surveyed ? job->record.diagnosis.text : "");
    TEXT_SET(event->report, job->record.diagnosis.report);
}
