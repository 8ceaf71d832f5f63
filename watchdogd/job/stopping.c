/* The one path by which a run is stopped: for a finding, to move it off an unfit node, or to cut a trial
 * short. */
#include <math.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/model/extrapolation.h"
#include "watchdogd/job/decision.h"
#include "watchdogd/job/transition.h"

enum { TRIES_MAX = 3 };
/* The controller counts whole seconds. */
static const double clock_slack_s = 2;

static struct finding_state *state_of_cause(struct job_model *job)
{
    return job->cause == CAUSE_FINDING ? &job->findings.of[job->kind] : &job->trial;
}

bool stop_if_due(const struct transition *t)
{
    struct job_model *job = t->job;
    int kind = finding_states_due(&job->findings, job->settings.grace_s, job->record.total_s);

    if (job->paused || job->stopped || job->missing || t->in->now_s < job->next_stop_s)
        return false;
    if (job->move_by_s > 0)
        job->cause = CAUSE_NODE;
    else if (!job->trial.acted && job->record.total_s >= job->trial.retry_at_s && !is_snoozed(t) &&
             (job->record.trial.cut_short || extrapolation_is_due(&job->record, &job->settings)))
        job->cause = CAUSE_TRIAL;
    else if (kind >= 0)
        job->cause = CAUSE_FINDING;
    else
        return false;
    if (job->cause == CAUSE_FINDING)
        job->kind = kind;
    go(t, job->cause == CAUSE_FINDING && !state_of_cause(job)->put_off ? PHASE_SAMPLING
                                                                       : PHASE_READING_REQUESTS);
    return true;
}

void decline_move(const struct transition *t, const char *why)
{
    char text[900];

    if (t->job->move_by_s <= 0)
        return;
    t->job->move_by_s = 0;
    TEXT_FORMAT(text, "it is not requeued to another node, because %s", why);
    tell_log(t, LOG_NOTICE, "%s", text);
    record_add_note(&t->job->record, text);
    tell_task(t, text);
}

void stop_call_off(const struct transition *t, const char *why)
{
    struct job_model *job = t->job;
    struct event event = job->intent;

    if (job->cause == CAUSE_NODE)
        decline_move(t, why);
    if (job->announced && !job->stopped && !(job->ended && job->tries > 0 && job_intends_requeue(job))) {
        event.action = ACTION_NONE;
        event.advice[0] = '\0';
        TEXT_FORMAT(event.response, "It was not stopped after all, because %.250s.", why);
        if (!job->ended)
            tell_slurm(t, &event);
        job->announced = false;
        t->out->save = true;
    }
    watch_on(t);
}

/* Calls the stop off, and checks no other for a while. */
static void hold_off(const struct transition *t, const char *why)
{
    if (back_off(t->job, &t->job->retry_s))
        tell_log(t, LOG_NOTICE, "not acting: %s", why);
    t->job->next_stop_s = t->in->now_s + t->job->retry_s;
    stop_call_off(t, why);
}

static const char *plan_move(const struct transition *t, struct decision *decision, struct event *event)
{
    const struct job_model *job = t->job;
    const char *missing = job->claim.missing;

    *decision = decision_make(job, t->in, ACTION_REQUEUE);
    *event = (struct event){.level = LEVEL_ACT, .action = ACTION_REQUEUE, .seconds = job->record.total_s};
    TEXT_SET(event->kind, missing[0] ? "cpu_features" : "slow_node");
    if (missing[0])
        TEXT_FORMAT(event->reason, "node %s lacks %.300s", job->record.node, missing);
    else
        TEXT_FORMAT(event->reason, "node %s is slow: %s", job->record.node, job->record.calibration.reason);
    TEXT_SET(event->response, missing[0] ? "It was requeued onto nodes that have what it needs."
                                         : "It was requeued away from that node.");
    if (!t->in->task_waits || t->in->now_s >= job->move_by_s)
        return "its first task waits no longer";
    if (job->record.scrontab)
        return "Slurm does not let the nodes of a scrontab job be changed";
    if (!decision->why_not && job->info.heterogeneous)
        return "it is a heterogeneous job";
    /* The task's word is not enough to have a node called slow. */
    if (!decision->why_not && !missing[0] && !calibration_is_slow(&job->record.calibration))
        return "the daemon has not found this node to be slow";
    return decision->why_not;
}

static const char *plan_trial(const struct transition *t, struct decision *decision, struct event *event)
{
    *decision = decision_make(t->job, t->in, ACTION_CANCEL);
    *event = (struct event){.kind = "stop_after",
                            .level = LEVEL_ACT,
                            .action = decision->action,
                            .response = "It was cancelled."};
    extrapolation_describe(&t->job->record, event->reason, sizeof(event->reason));
    return NULL;
}

static const char *plan_finding(const struct transition *t, struct decision *decision, struct event *event)
{
    struct verdict_input input = job_verdict_input(t->job);
    struct verdict verdict;

    verdict_judge(&input, &verdict);
    const struct finding *finding = &verdict.of[t->job->kind];

    diagnose_by_survey(t->job, &t->job->record.diagnosis);
    *decision = decision_make(t->job, t->in, decision_wanted(t->job, finding));
    decision_action(t->job, t->in, finding, decision, event);
    return finding->level == LEVEL_ACT && state_of_cause(t->job)->reached_act ? NULL : "the finding has gone";
}

/* Judges afresh and makes the checks. Returns false, having called the stop off, if it is no longer wanted.
 */
static bool plan(const struct transition *t, struct decision *decision, struct event *event)
{
    const char *lapsed = t->job->cause == CAUSE_NODE    ? plan_move(t, decision, event)
                         : t->job->cause == CAUSE_TRIAL ? plan_trial(t, decision, event)
                                                        : plan_finding(t, decision, event);

    if (is_snoozed(t) || t->job->paused)
        lapsed = t->job->paused ? "it is suspended" : "it is snoozed";
    if (lapsed)
        stop_call_off(t, lapsed);
    return !lapsed;
}

/* The job runs on, and its user is told so once. An obstacle that can pass is tried again, ever more rarely.
 */
static void flag(const struct transition *t, const struct decision *decision, const struct event *event)
{
    struct job_model *job = t->job;
    struct finding_state *state = state_of_cause(job);

    if (job->cause == CAUSE_TRIAL) {
        tell_note(t, "this trial is not cut short%s, because %s", decision->passes ? " yet" : "",
                  decision->why_not);
    } else if (job->cause == CAUSE_FINDING && (!state->flagged || (decision->why_not && !decision->passes))) {
        tell_slurm(t, event);
        tell_event(t, event);
        job->announced = false;
    }
    if (job->cause != CAUSE_NODE) {
        back_off(job, &state->retry_s);
        state->retry_at_s = job->record.total_s + state->retry_s;
        state->flagged = true;
        state->put_off = decision->passes;
        state->acted = !decision->passes;
    }
    stop_call_off(t, decision->why_not ? decision->why_not : "its action is now flag");
}

/* The action could not be carried out. */
static void fail_action(const struct transition *t, const char *cause, bool passes)
{
    struct event event = t->job->intent;
    char why_not[260];
    struct decision decision = {ACTION_FLAG, why_not, passes};

    TEXT_FORMAT(why_not, "the %s failed: %.180s", action_names[event.action], cause);
    TEXT_SET(event.response, "It was ");
    decision_describe(t->job, &decision, event.response, sizeof(event.response));
    event.action = ACTION_FLAG;
    event.advice[0] = '\0';
    flag(t, &decision, &event);
}

static void on_sampled(const struct transition *t)
{
    go(t, PHASE_READING_REQUESTS);
}

static void read_requests(const struct transition *t)
{
    sync_now(t);
    go(t, PHASE_READING_GATE);
}

static bool avoids_odd_node(const struct job_model *job, const struct decision *decision)
{
    const struct diagnosis *diagnosis = &job->record.diagnosis;

    return decision->action == ACTION_REQUEUE && diagnosis->surveyed && diagnosis->node[0] &&
           job->record.configuration.nodes > 1;
}

static void pass_gate(const struct transition *t)
{
    struct job_model *job = t->job;
    struct decision decision;
    struct event event;

    if (!plan(t, &decision, &event))
        return;
    /* While an obstacle lasts, the controller is not asked again. */
    if (decision.passes && state_of_cause(job)->flagged)
        flag(t, &decision, &event);
    else
        go(t, job->cause == CAUSE_NODE || avoids_odd_node(job, &decision) ? PHASE_FINDING_NODES
                                                                          : PHASE_CONFIRMING);
}

static void read_gate(const struct transition *t)
{
    struct job_model *job = t->job;

    TEXT_SET(job->brake, "the brake could not be read");
    /* A job that will only be flagged needs nothing of the off switch and the brake. */
    if (job->store_failed || (job->cause == CAUSE_FINDING && job->settings.response.action == ACTION_FLAG))
        pass_gate(t);
    else
        emit(t, EFFECT_READ_GATE);
}

static void on_gate_read(const struct transition *t)
{
    TEXT_SET(t->job->brake, t->in->code < 0 ? t->in->text : "");
    pass_gate(t);
}

static void on_nodes_found(const struct transition *t)
{
    t->job->excludes = t->in->code == 0;
    if (!t->job->excludes && t->job->cause == CAUSE_FINDING)
        tell_note(t, "a rerun cannot avoid node %s, because %s", t->job->record.diagnosis.node, t->in->text);
    if (t->job->excludes || t->job->cause == CAUSE_FINDING)
        go(t, PHASE_CONFIRMING);
    else
        stop_call_off(t, t->in->text);
}

/* Returns false, having called the stop off, unless the controller says that this attempt is running. */
static bool take_running(const struct transition *t)
{
    const struct slurm_job_info *info = t->in->info;
    const char *why = t->in->code < 0                           ? t->in->text
                      : info->restart != t->job->record.restart ? "another attempt has begun"
                      : !text_equal(info->state, "RUNNING")     ? info->state
                      /* The controller hears of the end a moment later. */
                      : t->in->gone & 1 ? "it has just ended"
                                        : NULL;

    if (why)
        hold_off(t, why);
    else
        take_time_limit(t, info);
    return !why;
}

static void on_confirmed(const struct transition *t)
{
    struct job_model *job = t->job;

    if (!take_running(t))
        return;
    /* The controller also knows of pauses that we missed. Its figure can lag ours by the rounding alone.
     * squeue works it out by this node's wall clock, which may have been set since the job began. */
    double clock_step_s = (t->in->unix_s - job->record.started) - (t->in->now_s - job->began_s);
    double missed_s = job->record.total_s - (job->info.used_s - clock_step_s) - clock_slack_s;

    if (missed_s > 0) {
        job->record.total_s -= missed_s;
        job->record.suspended_s += missed_s;
        job->time_limit_s -= missed_s;
        /* The follower's times are on the old clock. */
        stop_follower(t);
        poll_now(t);
    }
    go(t, PHASE_DECIDING);
}

static void decide(const struct transition *t)
{
    struct job_model *job = t->job;
    struct finding_state *state = state_of_cause(job);
    struct decision decision;
    struct event event;

    if (!plan(t, &decision, &event))
        return;
    if (decision.action == ACTION_FLAG) {
        flag(t, &decision, &event);
    } else if (job->cause == CAUSE_FINDING && state->put_off) {
        /* A job that an outage has held up needs time to move again, and its user needs time to snooze it. */
        state->put_off = false;
        state->reached_act_s = job->record.total_s;
        tell_note(
            t, "what kept prebench from acting has passed; the action follows if the job is still %s in %s",
            event.kind, DURATION(job->settings.grace_s));
        watch_on(t);
    } else if (survey_is_awaited(t)) {
        wait_for(t, fmin(job->settings.poll_s, 1));
    } else {
        job->excludes &= job->cause == CAUSE_NODE || avoids_odd_node(job, &decision);
        if (job->excludes && job->cause == CAUSE_FINDING)
            TEXT_APPEND(event.response, " The rerun avoids node %s, which held the others up.",
                        job->record.diagnosis.node);
        job->intent = event;
        job->signal = job->settings.response.signal;
        job->announced = t->out->save = true;
        go(t, PHASE_SAVING_INTENT);
    }
}

/* Once the job has gone, nothing reaches srun's terminal. And if this node dies while the job is held, the
 * comment is all that is left. Slurm does not let the comment of a job that has ended be changed. */
static void on_intent_saved(const struct transition *t)
{
    struct job_model *job = t->job;
    struct event event = job->intent;

    if (t->in->code < 0) {
        tell_log(t, LOG_ERR, "%s", t->in->text);
        job->announced = job->tries > 0;
        fail_action(t, "the daemon cannot write to its state folder", true);
        return;
    }
    TEXT_SET(event.response, "Unless it ends first, it is now being ");
    decision_describe(job, &(struct decision){.action = event.action}, event.response,
                      sizeof(event.response));
    if (event.action == ACTION_CANCEL)
        TEXT_SET(event.response, "It was cancelled at this point, unless it had just ended by itself.");
    if (event.action == ACTION_REQUEUE)
        TEXT_APPEND(event.response,
                    " If it stays held, node %s has failed. Then copy its output, which a rerun "
                    "overwrites, and run: scontrol release %s",
                    job->record.node, job->record.job);
    tell_slurm(t, &event);
    go(t, PHASE_RECHECKING);
}

/* Nothing comes between this answer, the last checks and the command. */
static void on_rechecked(const struct transition *t)
{
    struct job_model *job = t->job;
    struct decision decision;
    struct event event;

    if (!take_running(t) || !plan(t, &decision, &event))
        return;
    if (decision.action == ACTION_FLAG) {
        flag(t, &decision, &event);
    } else if (decision.action != job->intent.action || job->signal != job->settings.response.signal) {
        stop_call_off(t, "its action has changed");
    } else if (survey_is_awaited(t)) {
        stop_call_off(t, "its other nodes must be asked first");
    } else {
        job->held_by_other = job->info.held_by_hand;
        job->tries++;
        if (!checkpoint_before_stop(t))
            go(t, PHASE_ACTING);
    }
}

static void act(const struct transition *t)
{
    const struct job_model *job = t->job;

    /* requeuehold would put a hold that the user can lift in the place of an admin's. */
    if (job_intends_requeue(job))
        emit(t, job->held_by_other ? EFFECT_REQUEUE : EFFECT_REQUEUE_HOLD);
    else
        emit(t, job->intent.action == ACTION_SIGNAL ? EFFECT_SIGNAL : EFFECT_CANCEL);
}

void stop_finish(const struct transition *t)
{
    struct job_model *job = t->job;
    enum action action = job->intent.action;

    advance_clock(t);
    job->intent.seconds = job->record.total_s;
    if (job->cause == CAUSE_TRIAL) {
        job->record.trial.cut_short = true;
        tell_note(t, "%s", job->intent.reason);
    } else {
        tell_event(t, &job->intent);
    }
    if (job->cause == CAUSE_FINDING)
        finding_states_mark_acted(&job->findings, job->kind, action);
    job->stopped = action != ACTION_SIGNAL && action != ACTION_FLAG;
    job->release = action == ACTION_REQUEUE;
    job->tries = 0;
    job->retry_s = job->move_by_s = 0;
    t->out->save = true;
    /* Until a requeued job is released, its comment must say what to do if this node fails. */
    job->announced = job->release;
    if (!job->release && action != ACTION_CANCEL)
        tell_comment(t, &job->intent);
    if (job_intends_requeue(job))
        go(t, PHASE_DRAINING);
    else
        watch_on(t);
}

static void on_acted(const struct transition *t)
{
    if (t->in->code == 0 && !job_intends_requeue(t->job)) {
        if (t->in->text && t->in->text[0] && !t->job->ended)
            tell_note(t, "the script has got the signal, but the tasks of its steps may not have: %s",
                      t->in->text);
        stop_finish(t);
        return;
    }
    if (t->in->code < 0)
        tell_log(t, LOG_ERR, "%s", t->in->text);
    TEXT_SET(t->job->failure.text, t->in->code < 0 ? t->in->text : "the controller has not requeued it");
    go(t, PHASE_VERIFYING);
}

/* A command that failed or timed out may still have reached the controller. And a requeue that succeeded has
 * done nothing if the job had just ended. */
static void verify(const struct transition *t)
{
    struct job_model *job = t->job;

    if (job->intent.action != ACTION_SIGNAL) {
        emit(t, EFFECT_QUERY);
        return;
    }
    /* Nothing shows whether a signal arrived, and a second could do harm. */
    job->intent.action = ACTION_FLAG;
    TEXT_FORMAT(job->intent.response, "Its signal may not have arrived, and is not sent again: %.200s.",
                job->failure.text);
    stop_finish(t);
}

static void on_verified(const struct transition *t)
{
    struct job_model *job = t->job;

    if (query_again(t))
        return;
    bool alive = attempt_is_alive(t);

    if (job_intends_requeue(job) ? has_restarted(t) : !alive && job->record.exit_status != 0) {
        stop_finish(t);
    } else if (job->ended && job->checkpoint_s > 0) {
        checkpoint_missed_stop(t);
    } else if (job->ended) {
        job->tries = 0;
        stop_call_off(t, "the job has ended by itself");
    } else if (alive && job->tries >= TRIES_MAX) {
        fail_action(t, job->failure.text, false);
    } else {
        /* While it runs, the command may yet take effect, and watch_on comes back here at its end. */
        hold_off(t, job->failure.text);
    }
}

const struct phase_rule stopping_rules[PHASE_COUNT] = {
    [PHASE_SAMPLING] = {"sampling", EFFECT_SAMPLE, .answer = on_sampled},
    [PHASE_READING_REQUESTS] = {"reading requests", .begin = read_requests},
    [PHASE_READING_GATE] = {"reading the gate", .begin = read_gate, .answer = on_gate_read, .settles = true},
    [PHASE_FINDING_NODES] = {"finding nodes", EFFECT_FIND_NODES, .answer = on_nodes_found},
    [PHASE_CONFIRMING] = {"confirming", EFFECT_QUERY, .answer = on_confirmed},
    [PHASE_DECIDING] = {"deciding", .begin = decide, .settles = true},
    [PHASE_SAVING_INTENT] = {"saving the intent", EFFECT_FLUSH, .answer = on_intent_saved},
    [PHASE_RECHECKING] = {"rechecking", EFFECT_QUERY, .answer = on_rechecked, .settles = true},
    [PHASE_ACTING] = {"acting", .begin = act, .answer = on_acted},
    [PHASE_VERIFYING] = {"verifying", .begin = verify, .answer = on_verified},
};
