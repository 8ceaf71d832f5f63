/* How a run begins to be watched, what the plugin says of its steps, and how a new daemon takes it over. */
#include <math.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/base/text.h"
#include "watchdogd/job/conclusion.h"
#include "watchdogd/job/transition.h"

static const double launch_s = 0.1;
/* The task waits for a minute, of which the requeue command may take the second half. */
static const double move_within_s = 30;

/* Somebody is waiting for an srun to launch, so our own programs stay off the node's cores until it has. */
static double launch_wait_s(const struct job_model *job)
{
    return job->place == IN_STEP ? launch_s : 0;
}

void identify_now(const struct transition *t)
{
    t->job->may_be_short = false;
    go(t, PHASE_IDENTIFYING);
    wait_for(t, launch_wait_s(t->job));
}

void on_started(const struct transition *t)
{
    struct job_model *job = t->job;
    struct record *record = &job->record;
    struct notice slow = record_slow_node(record);

    job->roots[job->root_count++] = t->in->root;
    job->clock_s = t->in->sent_s;
    t->out->save = true;
    if (job->place == OUTSIDE_SLURM) {
        tell_notice(t, &slow, false);
        sync_now(t);
        return;
    }
    record->job_id = job->start.job_id;
    record->step_id = job->place == IN_STEP ? job->start.step_id : NO_STEP;
    TEXT_FORMAT(record->job, "%lld", (long long)record->job_id);
    TEXT_SET(record->node, t->in->text);
    TEXT_FORMAT(record->id, "%s-%s-%.3f", record->node, record->job, record->started);
    TEXT_SET(record->user, job->start.subject.user);
    job->may_be_short = t->in->settings_are_sure && !job->start.under_batch &&
                        !job->settings.stop_after.steps && job->settings.profiling != PROFILING_ALWAYS;
    wait_for(t,
             fmax(launch_wait_s(job), job->may_be_short ? fmin(SHORT_JOB_S, job->settings.poll_s / 2) : 0));
}

static void take_claim(const struct transition *t)
{
    struct job_model *job = t->job;
    const struct claim *claim = &job->claim;
    struct notice slow = record_slow_node(&job->record);

    /* A node need not know its users, since Slurm's launch carries the name. */
    if (claim->user[0] && text_equal(job->record.user, job->start.subject.uid))
        TEXT_SET(job->record.user, claim->user);
    TEXT_SET(job->record.job_name, claim->job_name);
    TEXT_SET(job->record.configuration.program, claim->program);
    if (job->place == IN_BATCH_JOB)
        job->record.booking.memory = claim->outline.booking.memory;
    record_take_image(&job->record, claim);
    if (job->claimed || job->settings.workload[0])
        record_set_workload(&job->record, job->settings.workload, claim->rule, claim->fingerprint);
    for (size_t i = 0; i < claim->notices.count; i++)
        tell_notice(t, &claim->notices.item[i], true);
    tell_notice(t, &slow, true);
}

void on_settings(const struct transition *t)
{
    t->job->settings = *t->in->settings;
    record_set_action(&t->job->record, &t->job->settings);
}

static void take_info(const struct transition *t, const struct slurm_job_info *info)
{
    struct job_model *job = t->job;
    struct record *record = &job->record;
    bool batch = job->place == IN_BATCH_JOB;
    struct comment comment;

    take_time_limit(t, info);
    record_set_action(record, &job->settings);
    comment_parse(info->comment, &comment);
    job->restarts = info->restart > 0 ? comment.requeues : 0;
    TEXT_SET(record->cluster, info->cluster);
    TEXT_SET(record->job, info->label);
    TEXT_SET(record->features, t->in->features);
    TEXT_SET(record->configuration.node_class, t->in->node->class_name);
    TEXT_SET(record->configuration.build, job->settings.build);
    record->restart = info->restart;
    record->configuration.nodes = batch ? info->nodes : job->start.nodes;
    record->configuration.cpus = batch ? info->cpus : job->start.cpus;
    if (batch && !info->heterogeneous)
        record->booking = info->booking;
}

/* The facts have no target, so no command can be sent on the strength of them. Returns false if the record
 * needs the controller. Only the controller knows whether a job with a whole node is exclusive. */
static bool take_outline(const struct transition *t)
{
    struct job_model *job = t->job;
    const struct outline *outline = &job->claim.outline;
    struct slurm_job_info info = {.nodes = 1, .cpus = outline->cpus, .booking = outline->booking};

    if (!outline->known || job->rerun_waits || job->move_by_s > 0 ||
        (job->place == IN_BATCH_JOB && outline->cpus >= t->in->node->cores))
        return false;
    TEXT_SET(info.label, job->start.array_task[0] ? job->start.array_task : job->record.job);
    TEXT_SET(info.cluster, outline->cluster);
    take_info(t, &info);
    take_claim(t);
    job->outlined = true;
    return true;
}

static void end_if_short(const struct transition *t)
{
    struct job_model *job = t->job;

    if (!job->may_be_short || job->phase != PHASE_IDENTIFYING || !job->claimed || !job->ended)
        return;
    if (job->outlined)
        watch_on(t);
    else
        go(t, PHASE_DONE);
}

/* Its files are followed from the start, since a log that it closes again could not be found later. */
static void follow_unidentified(const struct transition *t)
{
    struct job_model *job = t->job;

    if (job->settings.enabled && !take_outline(t))
        identify_now(t);
    if (job->outlined)
        sync_now(t);
    if (job->outlined && job->place == IN_BATCH_JOB && !job->ended)
        poll_now(t);
    end_if_short(t);
}

static void identify(const struct transition *t)
{
    t->job->may_be_short = false;
    emit(t, EFFECT_QUERY);
}

static void on_identified(const struct transition *t)
{
    struct job_model *job = t->job;

    if (query_again(t))
        return;
    if (t->in->code == 0) {
        on_settings(t);
        take_info(t, t->in->info);
    }
    if (!job->settings.enabled || (job->start.under_batch && job->info.batch)) {
        go(t, PHASE_DONE);
        return;
    }
    take_claim(t);
    /* Without its configuration, a run must not pass for any other. */
    if (t->in->code < 0) {
        job->record.outcome = OUTCOME_UNKNOWN;
        job->ended = true;
    }
    tell_log(t, LOG_INFO, "watching attempt %lld for user %s", (long long)job->record.restart + 1,
             job->record.user);
    job->retry_s = 0;
    job->synced_once = false;
    t->out->save = true;
    watch_on(t);
    if (!job->ended)
        sync_now(t);
}

void watch_on(const struct transition *t)
{
    struct job_model *job = t->job;

    job->brake[0] = '\0';
    /* A controller that was slow can carry out a command long after it seemed to have failed. */
    if (job->ended && job->tries > 0 && job_intends_requeue(job)) {
        go(t, PHASE_VERIFYING);
        return;
    }
    job->excludes &= job->stopped || job->tries > 0;
    /* The files of a job that has been requeued may be its rerun's by now. */
    if (!job->stopped || !job_intends_requeue(job))
        poll_now(t);
    go(t, job->ended ? PHASE_CONCLUDING : PHASE_WATCHING);
}

void on_claimed(const struct transition *t)
{
    struct job_model *job = t->job;
    const struct claim *claim = t->in->claim;

    if (t->in->calibration)
        job->record.calibration = *t->in->calibration;
    job->claim = *claim;
    job->claimed = true;
    job->record.scrontab = claim->scrontab;
    job->rerun_waits = claim->rerun;
    job->move_by_s = claim->missing[0] || claim->leaves ? t->in->sent_s + move_within_s : 0;
    /* What the launch took is no part of the run, but for loading its image. */
    job->record.total_s = job->ended ? fmax(job->clock_s - t->in->sent_s, 0) : 0;
    if (!job->ended)
        job->clock_s = t->in->sent_s;
    record_begin(&job->record, claim);
    stop_follower(t);
    t->out->save = true;
    if (job->phase == PHASE_IDENTIFYING) {
        if (job->may_be_short)
            follow_unidentified(t);
        return;
    }
    take_claim(t);
    job->synced_once = false;
    sync_now(t);
    poll_now(t);
}

void on_step_started(const struct transition *t)
{
    struct job_model *job = t->job;

    job->steps += job->steps >= 0;
    job->roots_lost |= job->root_count == ROOTS_MAX;
    if (job->root_count < ROOTS_MAX)
        job->roots[job->root_count++] = t->in->root;
    t->out->save = true;
}

/* A step that its script killed, as it would a monitor, has not failed. */
static bool is_failure(int status)
{
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;

    return status != 0 && signal != SIGTERM && signal != SIGKILL && signal != SIGINT && signal != SIGHUP;
}

void on_step_ended(const struct transition *t)
{
    struct job_model *job = t->job;
    int status = (int)t->in->exit->status;

    job->step_failed |= is_failure(status);
    job->record.illegal_instruction |= shell_status(status) == 128 + SIGILL;
    if (job->departure.step_id == t->in->exit->step_id)
        job->departure.job_id = 0;
    /* A requeue waits for the process itself, which may still be writing the step's output. */
    for (size_t i = job->root_count; job->phase < PHASE_COMMITTED && i-- > 1;)
        if (job->roots[i].pid == t->in->root.pid)
            job->roots[i] = job->roots[--job->root_count];
    job->steps -= job->steps > 0;
    job->roots_lost &= job->steps < 0 || job->steps >= (int64_t)job->root_count;
}

void on_ended(const struct transition *t)
{
    struct job_model *job = t->job;

    if (job->ended)
        return;
    advance_clock(t);
    job->ended = true;
    if (t->in->exit) {
        job->record.total_s = fmax(job->record.total_s - (job->clock_s - t->in->sent_s), 0);
        job->clock_s = t->in->sent_s;
        record_set_exit(&job->record, (int)(t->in->exit->status & 0xffff));
    }
    t->out->save = true;
    /* Once Slurm may have got a command, the action sees the job to its end. */
    if (job->phase >= PHASE_WATCHING && job->phase < PHASE_COMMITTED)
        stop_call_off(t, "the job has ended by itself");
    end_if_short(t);
}

void on_resumed(const struct transition *t)
{
    struct job_model *job = t->job;

    tell_log(t, LOG_INFO, "taken over from an earlier daemon");
    on_settings(t);
    /* The last copy of the state before a command is not flushed, so a power failure can lose it. */
    job->tries += t->in->rebooted && job->announced;
    if (t->in->rebooted)
        job->root_count = 0;
    /* When it ended is not known, so its clock stays where it was. */
    job->ended |= job->root_count == 0 || (t->in->gone & 1);
    error_write(&job->failure, 0, "the daemon was restarted each time");
    if (job->phase == PHASE_IDENTIFYING || job->phase >= PHASE_COMMITTED)
        go(t, job->phase);
    else
        stop_call_off(t, "the daemon was restarted");
}

const struct phase_rule watching_rules[PHASE_COUNT] = {
    [PHASE_IDENTIFYING] = {"identifying", .begin = identify, .answer = on_identified},
    [PHASE_WATCHING] = {.name = "watching"},
};
