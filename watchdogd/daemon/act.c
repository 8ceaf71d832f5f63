#include "watchdogd/daemon/act.h"

#include <math.h>

#include "common/base/text.h"
#include "watchdogd/daemon/announce.h"
#include "watchdogd/daemon/exchange.h"
#include "watchdogd/daemon/follower.h"
#include "watchdogd/daemon/requeue.h"
#include "watchdogd/daemon/watch.h"
#include "watchdogd/job/decision.h"
#include "watchdogd/loop/log.h"

enum { TRIES_MAX = 3 };
/* The controller counts whole seconds. */
static const double clock_slack_s = 2;

struct circumstances act_circumstances(struct job *job)
{
    return (struct circumstances){
        .place = job_is_batch(job) ? IN_BATCH_JOB : IN_STEP,
        .requeue_allowed = job->state.info.requeue_allowed,
        .requeues = job->state.requeues,
        .node_at_limit = manager_at_requeue_limit(job->manager),
        .store_failed = job->store_failed,
    };
}

void act_decide(struct job *job, enum kind kind, const struct finding *finding, enum level level,
                struct event *event)
{
    struct verdict_input input = job_verdict_input(job);
    struct circumstances circumstances = act_circumstances(job);
    struct decision decision;

    circumstances.state_failed = level == LEVEL_ACT && job_save(job, false) < 0;
    circumstances.gate = action_gate_reason(job, level);
    decision_make(&input, finding, &circumstances, &decision);
    decision_event(&input, kind, finding, &decision, level, job->record.job, event);
    profile_capture_annotate(job, event);
    if (kind == KIND_STALLED && job->departure.job_id)
        TEXT_APPEND(event->reason, "; task %lld of step %lld has left with status %d, and the others go on",
                    (long long)job->departure.task, (long long)job->departure.step_id,
                    shell_status((int)job->departure.status));
}

bool act_is_requeue(const struct job *job)
{
    return job->state.intent.action == ACTION_REQUEUE || job->state.intent.action == ACTION_HOLD;
}

static void finish(struct job *job)
{
    bool held = act_is_requeue(job);
    /* Unless the command has only just returned, somebody may have released the job since. */
    bool learned_late = job->failure.text[0];

    finding_states_mark_acted(&job->incidents, job->state.kind, job->state.intent.action);
    job->state.tries = 0;
    job->state.release = job->state.intent.action == ACTION_REQUEUE;
    job->state.phase = held ? PHASE_DRAINING : PHASE_WATCHING;
    announce_event(job, &job->state.intent);
    if (held && learned_late)
        requeue_resume(job);
    else if (held)
        requeue_drain(job);
    else
        watch_continue(job);
}

static void give_up(struct job *job, const char *cause)
{
    event_set_failed(&job->state.intent, cause);
    announce_in_slurm(job, &job->state.intent);
    finish(job);
}

static bool is_this_attempt(const struct job *job, const struct slurm_job_info *info)
{
    return info->restart == job->record.restart;
}

/* A command that failed or timed out may still have reached the controller. */
static void on_verified(void *context, struct child_result *result);

static void verify(void *job)
{
    job_ask_controller(job, on_verified);
}

static void on_verified(void *context, struct child_result *result)
{
    struct job *job = context;
    struct slurm_job_info info = {.restart = job->record.restart};
    int r = job_read_facts(job, result, &info);

    if (r < 0 && r != -ENOENT) {
        job_retry(job, verify);
        return;
    }
    bool alive = text_equal(info.state, "RUNNING") || text_equal(info.state, "SUSPENDED");
    bool done = act_is_requeue(job) ? !is_this_attempt(job, &info) : !alive && job->record.exit_status != 0;

    job->retry_s = 0;
    if (done) {
        finish(job);
    } else if (alive && job->state.tries >= TRIES_MAX) {
        give_up(job, job->failure.text);
    } else {
        /* While it runs, the command may yet take effect, and watch_continue comes back here at its end. */
        if (job->state.ended)
            job->state.tries = 0;
        watch_continue(job);
    }
}

static void on_commanded(void *context, struct child_result *result)
{
    struct job *job = context;

    if (result->code == 0) {
        finish(job);
        return;
    }
    log_write(LOG_ERR, "job %s: %s", job->record.job, result->error.text);
    job->failure = result->error;
    /* Nothing shows whether a signal arrived, and a second could do harm. */
    if (job->state.intent.action == ACTION_SIGNAL)
        give_up(job, result->error.text);
    else
        verify(job);
}

static void on_hold_off(void *job)
{
    watch_continue(job);
}

static void command(struct job *job)
{
    const char *argv[5] = {"scancel"};
    size_t count = 1;
    char target[64];
    char signal[32];

    /* Slurm would requeue a job that has just finished. */
    if (!process_lives(&job->state.roots[0])) {
        job_retry(job, on_hold_off);
        return;
    }
    job->state.phase = PHASE_ACTING;
    job->state.tries++;
    if (job_save(job, true) < 0) {
        give_up(job, "the daemon cannot write to its state folder");
        return;
    }
    TEXT_SET(target, job_is_batch(job) ? job->state.info.target : job->record.job);
    if (!job_is_batch(job))
        TEXT_APPEND(target, ".%lld", (long long)job->record.step_id);
    if (act_is_requeue(job)) {
        argv[0] = "scontrol";
        argv[count++] = "requeuehold";
    } else if (job->state.intent.action == ACTION_SIGNAL) {
        TEXT_FORMAT(signal, "--signal=%d", job->settings.response.signal);
        argv[count++] = signal;
        if (job_is_batch(job))
            argv[count++] = "--full";
    }
    argv[count] = target;
    slurmctld_run(job->manager->event, argv, &job->command, on_commanded, job);
}

void act_carry_out(struct job *job)
{
    if (act_is_requeue(job))
        manager_count_requeue(job->manager);
    announce_in_slurm(job, &job->state.intent);
    job_when_quiet(job, job->state.intent.action == ACTION_FLAG ? finish : command);
}

/* Judges afresh, and announces the action if it is still due. */
static void decide(struct job *job)
{
    struct verdict_input input = job_verdict_input(job);
    struct verdict verdict;

    verdict_judge(&input, &verdict);
    const struct finding *finding = &verdict.of[job->state.kind];

    if (finding->level != LEVEL_ACT || job_is_snoozed(job) || job->state.paused) {
        watch_continue(job);
        return;
    }
    act_decide(job, job->state.kind, finding, LEVEL_ACT, &job->state.intent);
    act_carry_out(job);
}

static void on_confirmed(void *context, struct child_result *result)
{
    struct job *job = context;
    struct slurm_job_info info = {.restart = -1};
    int r = job_read_facts(job, result, &info);

    if (r < 0 || !is_this_attempt(job, &info) || !text_equal(info.state, "RUNNING")) {
        if (job_retry(job, on_hold_off))
            log_write(LOG_NOTICE, "job %s: not acting: %s", job->record.job,
                      r < 0 ? result->error.text : info.state);
        return;
    }
    job->retry_s = 0;
    job->state.info = info;
    /* The controller also knows of pauses that we missed. Its figure can lag ours by the rounding alone.
     * squeue works it out by this node's wall clock. */
    double missed_s = job->record.total_s - (info.used_s - job_clock_step_s(job)) - clock_slack_s;

    if (missed_s > 0) {
        job->record.total_s -= missed_s;
        job->record.suspended_s += missed_s;
        /* The follower's times are on the old clock. */
        follower_stop(job);
        job->asked_s = 0;
        follower_ask(job);
    }
    job_when_quiet(job, decide);
}

static void confirm(struct job *job)
{
    job_ask_controller(job, on_confirmed);
}

static void on_consulted(void *job, struct child_result *result)
{
    action_gate_take(job, result);
    confirm(job);
}

/* A job that will only be flagged needs nothing of the off switch and the brake. */
static void consult(struct job *job)
{
    job->brake = "the brake could not be read";
    if (job->settings.response.action == ACTION_FLAG || job->store_failed)
        confirm(job);
    else
        action_gate_ask(job, on_consulted);
}

void act_begin(struct job *job, enum kind kind)
{
    job->state.phase = PHASE_CONFIRMING;
    job->state.kind = kind;
    job->when_quiet = consult;
    exchange_sync(job);
}

void act_resume(struct job *job)
{
    job->state.phase = PHASE_ACTING;
    error_write(&job->failure, 0, "the daemon was restarted each time");
    if (job->state.intent.action == ACTION_SIGNAL)
        finish(job);
    else
        verify(job);
}
