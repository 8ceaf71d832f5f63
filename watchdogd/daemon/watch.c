#include "watchdogd/daemon/watch.h"

#include <fcntl.h>
#include <math.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/slurm/admin_comment.h"
#include "watchdogd/daemon/act.h"
#include "watchdogd/daemon/announce.h"
#include "watchdogd/daemon/dispatch.h"
#include "watchdogd/daemon/exchange.h"
#include "watchdogd/daemon/follower.h"
#include "watchdogd/daemon/relocate.h"
#include "watchdogd/daemon/requeue.h"
#include "watchdogd/daemon/stop_after.h"
#include "watchdogd/job/conclusion.h"
#include "watchdogd/loop/log.h"

static const double launch_s = 0.1;
/* A job is judged from its claim on, which its calibration delays; or after this long, if that was lost. */
static const double launch_max_s = 60;

/* A new follower takes the old output for progress, and has to see each sign last all over again. So that an
 * incident is not told and acted on twice, only what that follower has seen for itself can end it. */
static void keep_incidents_open(struct job *job, const struct finding_states *before)
{
    const struct observation *seen = &job->observation;
    bool progressed = seen->progress.last_s > job->reread_s;
    bool settled = job->record.total_s - seen->startup.excused_s > job->reread_s + job->settings.min_limit_s;

    for (int kind = 0; kind < KIND_COUNT; kind++)
        if ((job->inherited & 1U << kind) && (!progressed || (kind != KIND_STALLED && !settled))) {
            job->incidents.of[kind].warned |= before->of[kind].warned;
            job->incidents.of[kind].acted |= before->of[kind].acted;
        } else {
            job->inherited &= ~(1U << kind);
        }
}

static void judge(struct job *job)
{
    struct verdict_input input = job_verdict_input(job);
    struct verdict verdict;
    bool snoozed = job_is_snoozed(job);

    verdict_judge(&input, &verdict);
    verdict_summary_update(&job->record.verdict, &input, &verdict, snoozed);
    if (job->state.paused || job->state.ended)
        return;
    struct finding_states before = job->incidents;
    unsigned warnings = finding_states_update(&job->incidents, &verdict, snoozed, input.now_s);

    if (snoozed)
        job->inherited = 0;
    keep_incidents_open(job, &before);
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        struct event event;

        if (!(warnings & 1U << kind))
            continue;
        act_decide(job, kind, &verdict.of[kind], LEVEL_WARN, &event);
        announce_in_slurm(job, &event);
        announce_event(job, &event);
    }
}

/* Judges, and starts whatever is due. */
static void review(struct job *job)
{
    if (job->state.phase == PHASE_WATCHING && relocate_is_wanted(job)) {
        relocate_begin(job);
    } else if (job->state.phase == PHASE_WATCHING && !trial_review(job) &&
               (job->state.claimed || job->record.total_s > launch_max_s)) {
        judge(job);
        int kind = finding_states_due(&job->incidents, job->settings.grace_s, job->record.total_s);
        bool gathering = profile_capture_review(job);

        if (kind >= 0 && !gathering && !job->state.paused && !job->state.ended)
            act_begin(job, kind);
        else if (!job->state.ended)
            exchange_sync_if_due(job);
    }
    job_proceed(job);
}

void watch_seen(struct job *job)
{
    const struct observation *seen = &job->observation;

    job->state.paused = seen->activity.paused;
    if (record_follow(&job->record, seen)) {
        baseline_init(&job->state.baseline);
        job->resized = true;
        if (job->state.phase <= PHASE_CONFIRMING && !job->state.ended)
            exchange_sync(job);
    }
    if (seen->problem[0])
        announce_note(job, "%s", seen->problem);
    for (size_t i = 0; i < seen->notices.count; i++)
        announce_notice(job, &seen->notices.item[i], false);
    /* A program may take a moment to open its log. */
    if (!seen->has_output && job->state.claimed && !job->state.ended &&
        job->record.total_s >= 2 * job->settings.poll_s)
        announce_note(job, "no file of this job's output can be followed, so only its run time is judged; "
                           "name one with --prebench-watch");
    review(job);
}

/* Returns whether the job's own step has gone. */
static bool prune_roots(struct job_state *state)
{
    bool gone = state->root_count == 0 || !process_lives(&state->roots[0]);

    for (size_t i = state->root_count; i-- > 1;)
        if (!process_lives(&state->roots[i]))
            state->roots[i] = state->roots[--state->root_count];
    return gone;
}

/* A step says when it ends. One that was killed cannot, but then its processes soon go missing. */
static bool roots_may_have_gone(struct job *job)
{
    return ++job->ticks % POLLS_PER_SYNC == 0 || job->state.root_count != 1 ||
           job->observation.activity.partial || job->state.phase != PHASE_WATCHING;
}

static void on_tick(void *context);

static void schedule_tick(struct job *job)
{
    double age_s = clock_steady_s() - job->state.began_s;
    double poll_s = observation_poll_s(&job->observation, job->settings.poll_s);
    double after_s = observer_interval_s(poll_s, fabs(age_s));

    /* With all jobs on one beat, the node's cores are disturbed once a poll, and the caches are warm. */
    if (after_s >= job->settings.poll_s)
        after_s = poll_s - fmod(clock_steady_s(), poll_s);
    timer_set(&job->tick, job->manager->event, after_s, on_tick, job);
}

static void on_tick(void *context)
{
    struct job *job = context;

    schedule_tick(job);
    if (roots_may_have_gone(job) && prune_roots(&job->state) && !job->state.ended) {
        watch_ended(job, -1);
        return;
    }
    if (job->state.phase == PHASE_ASKING || job->state.phase > PHASE_DRAINING)
        return;
    if (job->asked_s <= 0 || job->follower_socket < 0)
        follower_ask(job);
    if (follower_is_stuck(job)) {
        job_advance_clock(job);
        job->observation.unanswered = true;
        review(job);
    }
}

static void take_claim(struct job *job)
{
    const struct claim *claim = &job->state.claim;

    TEXT_SET(job->record.job_name, claim->job_name);
    TEXT_SET(job->record.configuration.program, claim->program);
    record_take_image(&job->record, claim);
    if (job->state.claimed || job->settings.workload[0])
        record_set_workload(&job->record, job->settings.workload, claim->fingerprint);
    for (size_t i = 0; i < claim->notices.count; i++)
        announce_notice(job, &claim->notices.item[i], true);
    struct notice slow = record_slow_node(&job->record);

    announce_notice(job, &slow, true);
}

static void take_facts(struct job *job)
{
    struct job_state *state = &job->state;
    const struct slurm_job_info *info = &state->info;
    struct record *record = &job->record;
    struct comment comment;

    TEXT_SET(state->start.subject.partition, info->partition);
    TEXT_SET(state->start.subject.qos, info->qos);
    TEXT_SET(state->start.subject.account, info->account);
    job_resolve_settings(job);
    comment_parse(info->comment, &comment);
    state->requeues = info->restart > 0 ? comment.requeues : 0;
    TEXT_SET(record->cluster, info->cluster);
    TEXT_SET(record->job, info->label);
    record->restart = info->restart;
    record->configuration.nodes = job_is_batch(job) ? info->nodes : state->start.nodes;
    record->configuration.cpus = job_is_batch(job) ? info->cpus : state->start.cpus;
    TEXT_SET(record->configuration.node_class, job->manager->node_class);
    trial_take_facts(job);
    TEXT_SET(record->features, job->manager->features);
    record_set_action(record, &job->settings.response);
}

static void ask_controller(void *job);

static void on_facts(void *context, struct child_result *result)
{
    struct job *job = context;
    int r = job_read_facts(job, result, &job->state.info);

    if (r < 0 && r != -ENOENT) {
        if (job_retry(job, ask_controller))
            log_write(LOG_WARNING, "job %s: waiting for the controller: %s", job->record.job,
                      result->error.text);
        return;
    }
    job->retry_s = 0;
    if (r == 0)
        take_facts(job);
    if (!job->settings.enabled || (job->state.start.under_batch && job->state.info.batch)) {
        job_remove(job);
        return;
    }
    take_claim(job);
    /* Without its configuration, a run must not pass for any other. */
    if (r < 0) {
        job->record.outcome = OUTCOME_UNKNOWN;
        job->state.ended = true;
    }
    log_write(LOG_INFO, "job %s: watching attempt %lld for user %s", job->record.job,
              (long long)job->record.restart + 1, job->record.user);
    if (!job->state.ended)
        exchange_sync(job);
    watch_continue(job);
}

static void ask_controller(void *job)
{
    job_ask_controller(job, on_facts);
}

void watch_begin(struct job *job)
{
    job_save(job, false);
    schedule_tick(job);
    /* Somebody is waiting for an srun to launch, so our own programs stay off the node's cores until it has.
     */
    timer_set(&job->retry, job->manager->event, job_is_batch(job) ? 0 : launch_s, ask_controller, job);
}

void watch_resume(struct job *job)
{
    log_write(LOG_INFO, "job %s: taken over from an earlier daemon", job->record.job);
    schedule_tick(job);
    /* When it ended is not known, so its clock stays where it was. */
    job->state.ended |= prune_roots(&job->state);
    if (job->state.phase == PHASE_ASKING)
        ask_controller(job);
    else if (job->state.phase < PHASE_ACTING)
        watch_continue(job);
    else if (job->state.phase == PHASE_ACTING)
        act_resume(job);
    else if (job->state.phase == PHASE_FILING && !job->state.release)
        exchange_file(job);
    else
        requeue_resume(job);
}

void watch_claimed(struct job *job, const struct claim *claim, double sent_s, int socket)
{
    job->state.claim = *claim;
    job->state.claimed = true;
    if (claim->rerun)
        job->rerun_socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (claim->missing[0] || claim->leaves)
        job->leaving_socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    /* What the launch took is no part of the run, but for loading its image. */
    job->record.total_s = job->state.ended ? fmax(job->state.clock_s - sent_s, 0) : 0;
    if (!job->state.ended)
        job->state.clock_s = sent_s;
    record_begin(&job->record, claim);
    follower_stop(job);
    job->asked_s = 0;
    job_save(job, false);
    if (job->state.phase == PHASE_ASKING)
        return;
    take_claim(job);
    job->synced_once = false;
    exchange_sync(job);
    follower_ask(job);
}

void watch_ended(struct job *job, int status)
{
    job_advance_clock(job);
    job->state.ended = true;
    if (status >= 0)
        record_set_exit(&job->record, status);
    job_save(job, false);
    /* From PHASE_ACTING on, the action sees the job to its end. */
    if (job->state.phase == PHASE_WATCHING || job->state.phase == PHASE_CONFIRMING)
        watch_continue(job);
}

static void explain_end(struct job *job)
{
    if (job->record.illegal_instruction)
        exchange_sync(job);
    job_when_quiet(job, watch_conclude);
}

void watch_continue(struct job *job)
{
    child_cancel(&job->command);
    timer_stop(&job->retry);
    if (job->relocation_query)
        relocate_end(job);
    /* A controller that was slow can carry out a command long after it seemed to have failed. */
    if (job->state.ended && job->state.tries > 0 && act_is_requeue(job)) {
        job->when_quiet = NULL;
        act_resume(job);
        return;
    }
    json_decref(job->exclusions);
    job->exclusions = NULL;
    job->state.phase = PHASE_WATCHING;
    follower_ask(job);
    job_when_quiet(job, job->state.ended ? explain_end : NULL);
}

void watch_conclude(struct job *job)
{
    if (profile_capture_wind_down(job, watch_conclude))
        return;
    if (job->state.step_failed && job->record.outcome == OUTCOME_FINISHED) {
        job->record.outcome = OUTCOME_FAILED;
        record_add_note(&job->record, "one of its srun steps failed");
    }
    job->observation.unanswered |= follower_is_stuck(job);
    record_conclude(&job->record, &job->observation);
    dispatch_end(job);
    follower_stop(job);
    exchange_file(job);
}
