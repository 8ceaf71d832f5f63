#include "watchdogd/job/decision.h"

#include <math.h>

#include "common/base/duration.h"
#include "common/base/text.h"

const char *decision_why_not_requeue(const struct verdict_input *input,
                                     const struct circumstances *circumstances)
{
    if (circumstances->place == OUTSIDE_SLURM)
        return "only Slurm can requeue";
    if (circumstances->place == IN_STEP)
        return "only a job that sbatch submitted with prebench on can be requeued";
    if (!circumstances->requeue_allowed)
        return "Slurm does not allow this job to be requeued (--no-requeue)";
    if (circumstances->requeues >= input->settings->max_requeues)
        return "it has had all the requeues that max_requeues allows";
    if (input->observation->progress.earlier_finished &&
        input->settings->origin[SETTING_ACTION] != ORIGIN_USER)
        return "a rerun would repeat a program that has finished well, which only --prebench-action=requeue "
               "allows";
    if (circumstances->node_at_limit)
        return "this node has had all the requeues that node_requeues_per_hour allows";
    return NULL;
}

/* An outage of storage looks like a stall of every job, and keeps the user from snoozing. */
static const char *why_not_stop(const struct verdict_input *input, const struct circumstances *circumstances)
{
    if (input->observation->unanswered)
        return "its files do not answer, so the fault may lie with the storage";
    if (input->observation->activity.blocked)
        return "it is waiting for storage, where the fault may lie";
    if (circumstances->store_failed)
        return "the store cannot be used, so the fault may lie with the storage";
    if (circumstances->state_failed)
        return "the daemon cannot write to its state folder";
    return circumstances->gate;
}

void decision_make(const struct verdict_input *input, const struct finding *finding,
                   const struct circumstances *circumstances, struct decision *decision)
{
    enum action action = input->settings->response.action;
    bool own_choice = input->settings->origin[SETTING_ACTION] == ORIGIN_USER;
    const char *why_not = NULL;

    /* Whoever started `prebench run` can start it again. */
    if (action == ACTION_REQUEUE && circumstances->place == OUTSIDE_SLURM && own_choice)
        action = ACTION_CANCEL;
    if (action == ACTION_REQUEUE)
        why_not = decision_why_not_requeue(input, circumstances);
    if (action != ACTION_FLAG && !why_not)
        why_not = why_not_stop(input, circumstances);
    if (action == ACTION_REQUEUE && finding->repeats)
        action = ACTION_HOLD;
    decision->action = why_not ? ACTION_FLAG : action;
    TEXT_SET(decision->why_not, why_not);
}

static void describe(const struct decision *decision, const struct settings *settings, char *text,
                     size_t size)
{
    static const char *const deeds[] = {
        [ACTION_FLAG] = "flagged and left running",
        [ACTION_REQUEUE] = "requeued",
        [ACTION_HOLD] = "requeued and held, since a rerun would end the same way",
        [ACTION_CANCEL] = "cancelled",
        [ACTION_SIGNAL] = "sent SIG",
    };

    text_append(text, size, "%s%s", deeds[decision->action],
                decision->action == ACTION_SIGNAL ? settings->response.signal_name : "");
    if (decision->why_not[0])
        text_append(text, size, ", because %s", decision->why_not);
    text_append(text, size, ".");
}

static void word_warning(const struct verdict_input *input, const struct finding *finding,
                         const struct decision *decision, const char *job, struct event *event)
{
    double wait_s = fmax(finding->act_s - input->now_s, 0) + input->settings->grace_s;

    if (isnan(finding->act_s)) {
        TEXT_SET(event->response, "As things stand it is left running.");
        return;
    }
    TEXT_FORMAT(event->response, "If this goes on, in %s it will be ", DURATION(wait_s));
    describe(decision, input->settings, event->response, sizeof(event->response));
    if (decision->action != ACTION_FLAG && job[0])
        TEXT_APPEND(event->advice, "%sFor more time: prebench snooze %s 1h", event->advice[0] ? " " : "",
                    job);
}

static void word_action(const struct verdict_input *input, const struct decision *decision, const char *job,
                        struct event *event)
{
    event->action = decision->action;
    TEXT_SET(event->response, "It was ");
    describe(decision, input->settings, event->response, sizeof(event->response));
    event->advice[0] = '\0';
    if (decision->action == ACTION_HOLD)
        TEXT_FORMAT(event->advice, "Mend its input, then: scontrol release %s. ", job);
    if (decision->action == ACTION_FLAG && !decision->why_not[0])
        TEXT_SET(event->advice, "The action requeue or cancel would have stopped it here. ");
    TEXT_APPEND(event->advice, "Details: prebench report %s", job);
}

void decision_event(const struct verdict_input *input, enum kind kind, const struct finding *finding,
                    const struct decision *decision, enum level level, const char *job, struct event *event)
{
    *event = (struct event){.level = level, .seconds = input->now_s};
    TEXT_SET(event->kind, kind_names[kind]);
    TEXT_SET(event->reason, finding->reason);
    TEXT_SET(event->quote, finding->quote);
    TEXT_SET(event->advice, finding->advice);
    if (level == LEVEL_WARN)
        word_warning(input, finding, decision, job, event);
    else
        word_action(input, decision, job, event);
}

void event_set_failed(struct event *event, const char *cause)
{
    TEXT_FORMAT(event->response, "It was flagged and left running, because the %s failed: %.200s.",
                action_names[event->action], cause);
    event->action = ACTION_FLAG;
    event->advice[0] = '\0';
}
