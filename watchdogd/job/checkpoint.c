/* --prebench-checkpoint: a signal, and time to save, before a stop or the time limit. */
#include <math.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "watchdogd/job/transition.h"

/* The controller counts whole seconds. */
static const double clock_slack_s = 2;

void take_time_limit(const struct transition *t, const struct slurm_job_info *info)
{
    struct job_model *job = t->job;

    job->info = *info;
    job->limit_at_s = info->left_s > 0 ? t->in->now_s + info->left_s : NAN;
    job->time_limit_s = job->record.total_s + job->limit_at_s - job->clock_s;
}

bool checkpoint_if_due(const struct transition *t)
{
    struct job_model *job = t->job;

    if (job->paused || job->stopped || job->missing || job->tries > 0 ||
        !(t->in->now_s >= job_checkpoint_due_s(job)))
        return false;
    job->cause = CAUSE_TIME_LIMIT;
    go(t, PHASE_CHECKING_LIMIT);
    return true;
}

static void begin(const struct transition *t)
{
    t->job->checkpoint_s = t->in->now_s;
    t->job->signal = t->job->settings.checkpoint.signal;
    go(t, PHASE_SENDING_CHECKPOINT);
}

/* An admin may have raised the limit, and a suspension moves it. Without an answer, the last one holds. */
static void on_limit_checked(const struct transition *t)
{
    struct job_model *job = t->job;
    const struct slurm_job_info *info = t->in->info;

    if (t->in->code == -ENOENT || has_restarted(t))
        job->limit_at_s = NAN;
    else if (t->in->code == 0 && !(info->left_s <= 0))
        take_time_limit(t, info);
    if (t->in->now_s + clock_slack_s >= job_checkpoint_due_s(job))
        begin(t);
    else
        watch_on(t);
}

bool checkpoint_before_stop(const struct transition *t)
{
    struct job_model *job = t->job;
    const struct checkpoint *checkpoint = &job->settings.checkpoint;

    if (!checkpoint->signal || job->cause != CAUSE_FINDING || job->intent.action == ACTION_SIGNAL ||
        job->place == OUTSIDE_SLURM || job->checkpoint_s > 0)
        return false;
    if (job->observation.progress.nan.strength) {
        tell_note(
            t, "the checkpoint signal is not sent, since a state with NaN would replace the last good one");
        return false;
    }
    begin(t);
    return true;
}

static void on_sent(const struct transition *t)
{
    struct job_model *job = t->job;
    const char *name = job->settings.checkpoint.signal_name;

    if (t->in->code < 0)
        tell_note(t, "the checkpoint signal may not have arrived: %s", t->in->text);
    else if (job->cause == CAUSE_TIME_LIMIT)
        tell_note(t, "the time limit is %s away, so the job was sent SIG%s to save its state",
                  DURATION(round(fmax(job->limit_at_s - job->checkpoint_s, 0))), name);
    else
        tell_note(t, "the job was sent SIG%s, and has %s to save its state before the %s", name,
                  DURATION(job->settings.checkpoint.wait_s), job_intends_requeue(job) ? "requeue" : "cancel");
    if (t->in->code == 0 && t->in->text && t->in->text[0] && !job->ended)
        tell_note(t, "the script has got the signal, but the tasks of its steps may not have: %s",
                  t->in->text);
    go(t, PHASE_AWAITING_CHECKPOINT);
}

static void on_awaited(const struct transition *t)
{
    if (t->job->cause == CAUSE_TIME_LIMIT)
        watch_on(t);
    else
        go(t, PHASE_CHECKING_CHECKPOINT);
}

static void await(const struct transition *t)
{
    struct job_model *job = t->job;
    double left_s = job->checkpoint_s + job->settings.checkpoint.wait_s - t->in->now_s;

    /* Also when the time is over, since a script that was stopped must be continued. */
    if (!job->ended && job->place == IN_BATCH_JOB)
        emit(t, EFFECT_AWAIT_CHECKPOINT)->seconds = fmax(left_s, 0.01);
    else if (!job->ended && left_s > 0)
        wait_for(t, fmin(left_s, job->settings.poll_s));
    else
        on_awaited(t);
}

void checkpoint_missed_stop(const struct transition *t)
{
    struct job_model *job = t->job;
    struct event *intent = &job->intent;

    TEXT_FORMAT(intent->response, "It was sent its checkpoint signal, and ended before the %s.%s",
                job_intends_requeue(job) ? "requeue" : "cancel",
                job_intends_requeue(job) ? " It will not run again unless you submit it." : "");
    intent->action = ACTION_SIGNAL;
    stop_finish(t);
}

/* The job's user may have cancelled it meanwhile, and many scripts requeue themselves on their signal. */
static void on_checked(const struct transition *t)
{
    struct job_model *job = t->job;
    const struct slurm_job_info *info = t->in->info;

    if (query_again(t))
        return;
    if (has_restarted(t)) {
        job->intent.action = ACTION_REQUEUE;
        TEXT_SET(job->intent.response,
                 "It was sent its checkpoint signal, and was then requeued by its own script.");
        stop_finish(t);
    } else if (job->ended && (job->place == IN_STEP || job->record.scrontab)) {
        stop_finish(t);
    } else if (attempt_is_alive(t)) {
        job->held_by_other = info->held_by_hand;
        go(t, PHASE_ACTING);
    } else {
        checkpoint_missed_stop(t);
    }
}

const struct phase_rule checkpoint_rules[PHASE_COUNT] = {
    [PHASE_CHECKING_LIMIT] = {"checking the time limit", EFFECT_QUERY, .answer = on_limit_checked},
    [PHASE_SENDING_CHECKPOINT] = {"sending the checkpoint signal", EFFECT_SIGNAL, .answer = on_sent},
    [PHASE_AWAITING_CHECKPOINT] = {"awaiting the checkpoint", .begin = await, .answer = on_awaited},
    [PHASE_CHECKING_CHECKPOINT] = {"checking after the checkpoint", EFFECT_QUERY, .answer = on_checked},
};
