/* The routine of a running job: its clock, its polls, the verdict on each, and its exchanges with the store.
 */
#include <math.h>

#include "common/base/text.h"
#include "watchdogd/job/conclusion.h"
#include "watchdogd/job/decision.h"
#include "watchdogd/job/transition.h"
#include "watchdogd/verdict/time_limit.h"

/* A job is judged from its claim on, which its calibration delays; or after this long, if that was lost. */
static const double launch_max_s = 60;

/* The time since the last poll goes by how the job was then, which errs equally both ways. */
void advance_clock(const struct transition *t)
{
    struct job_model *job = t->job;

    if (job->ended)
        return;
    *(job->paused || t->in->was_suspended ? &job->record.suspended_s : &job->record.total_s) +=
        t->in->now_s - job->clock_s;
    job->clock_s = t->in->now_s;
    job->record.updated = t->in->unix_s;
}

bool is_snoozed(const struct transition *t)
{
    return t->in->now_s < t->job->snooze_end_s;
}

bool follower_is_stuck(const struct transition *t)
{
    return t->in->now_s - t->job->asked_s > job_deadline_s(t->job);
}

void poll_now(const struct transition *t)
{
    struct job_model *job = t->job;

    job->poll_again = job->has_follower && !isnan(job->asked_s);
    if (job->poll_again)
        return;
    advance_clock(t);
    job->asked_s = fmin(job->asked_s, t->in->now_s);
    if (!job->has_follower) {
        job->has_follower = true;
        job->reread_s = INFINITY;
        for (int kind = 0; kind < KIND_COUNT; kind++)
            job->inherited |= (unsigned)job->findings.of[kind].warned << kind;
    }
    emit(t, EFFECT_POLL);
}

void stop_follower(const struct transition *t)
{
    t->job->has_follower = false;
    t->job->asked_s = NAN;
    emit(t, EFFECT_STOP_FOLLOWER);
}

void sync_now(const struct transition *t)
{
    struct job_model *job = t->job;
    double now_s = t->in->now_s;
    double period_s = POLLS_PER_SYNC * job->settings.poll_s;

    job->sync_again = job->syncing;
    if (job->syncing || !job->record.workload[0])
        return;
    /* A job that may be short has no status, and only a named workload is worth a look at its baseline. */
    if (job->phase == PHASE_IDENTIFYING) {
        if (!job->record.named)
            return;
        emit(t, EFFECT_SYNC)->sync =
            (struct sync_request){.want_baseline = true, .want_sigill_advice = !job->synced_once};
        job->record.verdict.refresh_s = status_refresh_s(&job->settings);
        job->resized = false;
        job->syncing = job->judge_on_sync = true;
        return;
    }
    bool routine = now_s >= job->next_status_s;
    uint64_t hash = status_hash(&job->record);
    /* Jitter keeps an array's tasks from writing in step. */
    double jitter =
        (double)(hash_bytes(hash_text(HASH_START, job->record.id), &now_s, sizeof(now_s)) % 256) / 1024;

    emit(t, EFFECT_SYNC)->sync = (struct sync_request){
        .publish = routine || hash != job->published,
        /* Jobs that start together may give each other their first baseline. */
        .want_baseline = !job->synced_once || job->resized || job->phase == PHASE_READING_REQUESTS ||
                         job->phase == PHASE_READING_GATE || (routine && !job->baseline.agreed),
        .want_sigill_advice = !job->synced_once || job->ended,
        .want_previous = !job->synced_once && record_is_rerun(&job->record) && job->place == IN_BATCH_JOB,
    };
    if (routine || hash != job->published)
        job->next_status_s = now_s + POLLS_PER_STATUS * job->settings.poll_s * (1 - jitter);
    /* With all jobs on one beat, the routine syncs of a user can share a helper. */
    job->next_sync_s = now_s - fmod(now_s, period_s) + period_s;
    job->record.verdict.refresh_s = status_refresh_s(&job->settings);
    t->out->save |= hash != job->published;
    job->published = hash;
    job->resized = false;
    job->syncing = true;
}

/* A new follower takes the old output for progress, and has to see each sign last all over again. So that an
 * incident is not told and acted on twice, only what that follower has seen for itself can end it. */
static void keep_incidents_open(struct job_model *job, const struct finding_states *before)
{
    const struct observation *seen = &job->observation;
    bool progressed = seen->progress.last_s > job->reread_s;
    bool settled = job->record.total_s - seen->startup.excused_s > job->reread_s + job->settings.min_limit_s;

    for (int kind = 0; kind < KIND_COUNT; kind++)
        if ((job->inherited & 1U << kind) && (!progressed || (kind != KIND_STALLED && !settled))) {
            job->findings.of[kind].warned |= before->of[kind].warned;
            job->findings.of[kind].flagged |= before->of[kind].flagged;
            job->findings.of[kind].acted |= before->of[kind].acted;
        } else {
            job->inherited &= ~(1U << kind);
        }
}

static void print_diagnosis(const struct transition *t)
{
    const struct record *record = &t->job->record;
    char line[DIAGNOSIS_SIZE + PAGE_PATH_SIZE + 96];

    TEXT_FORMAT(line, "diagnosis: job %s: %s.%s%s", record->job, record->diagnosis.text,
                record->diagnosis.report[0] ? " Report: " : "", record->diagnosis.report);
    tell_print(t, line);
}

static void judge(const struct transition *t)
{
    struct job_model *job = t->job;
    struct verdict_input input = job_verdict_input(job);
    struct finding_states before = job->findings;
    struct verdict verdict;

    verdict_judge(&input, &verdict);
    /* What a launcher prints as it is killed is no progress. */
    if (!job->stopped || job->cause != CAUSE_FINDING)
        verdict_summary_update(&job->record.verdict, &input, &verdict, is_snoozed(t));
    if (job->paused || job->ended || job->stopped)
        return;
    struct notice late =
        time_limit_notice(&input, &verdict, job->time_limit_s, job->info.used_s + job->info.left_s);

    tell_notice(t, &late, false);
    unsigned warnings = finding_states_update(&job->findings, &verdict, is_snoozed(t), input.now_s);

    if (is_snoozed(t))
        job->inherited = 0;
    keep_incidents_open(job, &before);
    struct diagnosis *diagnosis = &job->record.diagnosis;
    const struct diagnosis earlier = *diagnosis;
    /* Threads that are merely idle move between their waits, which is no news. */
    bool news = (warnings ||
                 (job->record.verdict.level && job->observation.survey.deadlocked && !earlier.deadlock)) &&
                diagnose_by_survey(job, diagnosis) && !text_equal(earlier.text, diagnosis->text);

    for (int kind = 0; kind < KIND_COUNT; kind++)
        if (warnings & 1U << kind) {
            struct event event;

            decision_warning(job, t->in, kind, &verdict.of[kind], &event);
            tell_slurm(t, &event);
            tell_event(t, &event);
        }
    if (news)
        print_diagnosis(t);
}

static bool has_finding(const struct job_model *job)
{
    struct verdict_input input = job_verdict_input(job);
    struct verdict verdict;
    bool found = false;

    verdict_judge(&input, &verdict);
    for (int kind = 0; kind < KIND_COUNT; kind++)
        found |= verdict.of[kind].level != LEVEL_NONE;
    return found;
}

/* A rerun has not begun while its first task waits to hear why it is one. */
static void review(const struct transition *t)
{
    struct job_model *job = t->job;

    if (job->phase == PHASE_IDENTIFYING) {
        if (job->may_be_short && has_finding(job))
            identify_now(t);
        return;
    }
    bool begun = !job->rerun_waits && (job->claimed || job->record.total_s > launch_max_s);

    if (begun)
        review_suspicion(t);
    if (begun &&
        (job->phase == PHASE_WATCHING || job->phase == PHASE_SAMPLING || job->phase == PHASE_CONCLUDING))
        judge(t);
    if (job->phase == PHASE_WATCHING && !checkpoint_if_due(t) && !stop_if_due(t) && !job->syncing &&
        (t->in->now_s >= job->next_sync_s || status_hash(&job->record) != job->published))
        sync_now(t);
}

void on_tick(const struct transition *t)
{
    struct job_model *job = t->job;
    bool was_missing = job->missing;

    for (size_t i = job->root_count; i-- > 1;)
        if (t->in->gone >> i & 1)
            job->roots[i] = job->roots[--job->root_count];
    /* A step says how it has ended just before it goes, and that message may not have been read yet. A step
     * that was killed says nothing. */
    job->missing = t->in->gone & 1;
    if (job->missing && was_missing && !job->ended) {
        on_ended(t);
        return;
    }
    if (job->move_by_s > 0 && t->in->now_s >= job->move_by_s && job->phase < PHASE_COMMITTED) {
        decline_move(t, "Slurm or the store did not answer in time");
        if (job->phase > PHASE_WATCHING && job->cause == CAUSE_NODE)
            stop_call_off(t, "its first task could wait no longer");
    }
    if ((job->phase == PHASE_IDENTIFYING && !job->outlined) || (job->ended && isnan(job->asked_s)))
        return;
    if (!job->has_follower || isnan(job->asked_s))
        poll_now(t);
    if (follower_is_stuck(t)) {
        advance_clock(t);
        job->observation.unanswered = true;
        review(t);
    }
}

/* Only a job that counts on its output being read gets a line for this. */
static void note_no_output(const struct transition *t)
{
    static const char text[] =
        "no file of this job's output can be followed, so only its run time is judged; "
        "name one with --prebench-watch";
    const struct settings *settings = &t->job->settings;

    if (settings->stall_s > 0 || settings->watch[0] || settings->progress[0] ||
        settings->response.action != ACTION_FLAG)
        tell_note(t, "%s", text);
    else
        record_add_note(&t->job->record, text);
}

void on_observed(const struct transition *t)
{
    struct job_model *job = t->job;
    struct observation *seen = &job->observation;

    if (isnan(job->asked_s))
        return;
    *seen = *t->in->observation;
    take_own_activity(job);
    job->asked_s = NAN;
    job->reread_s = fmin(job->reread_s, seen->progress.last_s);
    if (job->poll_again)
        poll_now(t);
    job->paused = seen->activity.paused;
    if (job->phase >= PHASE_FILING)
        return;
    /* A baseline that has too few runs to stop the job need not be looked up again at once. */
    bool other_inputs = inputs_merge(&job->record.inputs, &seen->inputs) && !job->ended &&
                        (job->syncing || job->baseline.runs >= AGREEING_RUNS);

    if (record_follow(&job->record, seen) || other_inputs) {
        baseline_init(&job->baseline);
        job->resized = true;
        if (job->phase < PHASE_COMMITTED)
            sync_now(t);
        job->judge_on_sync = job->syncing;
    }
    if (seen->problem[0])
        tell_note(t, "%s", seen->problem);
    for (size_t i = 0; i < seen->notices.count; i++)
        tell_notice(t, &seen->notices.item[i], false);
    /* A program may take a moment to open its log. */
    if (!seen->has_output && job->place != OUTSIDE_SLURM && job->claimed && !job->ended &&
        job->record.total_s >= 2 * job->settings.poll_s)
        note_no_output(t);
    if (!job->judge_on_sync)
        review(t);
}

/* The job may have moved on since its last poll, and an old observation must not meet a later clock. */
void on_surveyed(const struct transition *t)
{
    struct job_model *job = t->job;

    if (job->suspicion.reach == REACH_NONE)
        return;
    take_survey(t);
    review_suspicion(t);
    if (isnan(job->asked_s) && job->observation.survey.deadlocked && job->record.verdict.level < LEVEL_ACT)
        poll_now(t);
}

/* Without a shared store, the comment still says why. */
static void answer_rerun(const struct transition *t, const char *from_store)
{
    struct comment previous;
    char text[1400];

    comment_parse(t->job->info.comment, &previous);
    TEXT_SET(text, from_store);
    if (!text[0] && previous.requeues > 0 && previous.attempt == t->job->record.restart)
        TEXT_FORMAT(text, "this is a rerun: attempt %lld: %s", (long long)previous.attempt, previous.text);
    t->job->rerun_waits = false;
    tell_task(t, text);
}

/* A snooze runs on the steady clock from when it is first seen. It was asked for since requests were last
 * read, which bounds how much of it can have passed, whatever this node's wall clock says. */
static void take_snooze(const struct transition *t, const struct sync_result *result)
{
    struct job_model *job = t->job;

    if (result->snoozed_until > 0 && result->snoozed_until != job->record.verdict.snoozed_until) {
        double passed_s = fmax(t->in->unix_s - (result->snoozed_until - result->snooze_s), 0);

        job->record.verdict.snoozed_until = result->snoozed_until;
        job->snooze_end_s =
            t->in->now_s + result->snooze_s - fmin(passed_s, POLLS_PER_SYNC * job->settings.poll_s);
    }
}

void on_synced(const struct transition *t)
{
    struct job_model *job = t->job;
    const struct sync_result *result = t->in->synced;
    bool failed = t->in->code < 0;

    job->syncing = false;
    take_snooze(t, result);
    if (result->has_baseline && !job->resized)
        job->baseline = result->baseline;
    if (result->requeues > job->restarts)
        job->restarts = result->requeues;
    if (result->deadlock)
        job->earlier_deadlock = result->deadlock;
    if (job->rerun_waits)
        answer_rerun(t, result->rerun_note);
    tell_notice(t, &result->cpu_notice, false);
    if (failed && job->place == OUTSIDE_SLURM) {
        tell_note(t, "%s", t->in->text);
    } else if (failed && !job->store_failed) {
        tell_log(t, LOG_WARNING, "%s", t->in->text);
        tell_note(t, "while the store cannot be used, this job is only flagged, never stopped: %s",
                  t->in->text);
    }
    /* Whoever started `prebench run` can interrupt it, and needs no snooze from the store. */
    job->store_failed = failed && job->place != OUTSIDE_SLURM;
    job->synced_once |= !failed;
    if (failed)
        job->next_status_s = 0;
    if (job->sync_again && !job->ended)
        sync_now(t);
    if (job->judge_on_sync) {
        job->judge_on_sync = false;
        review(t);
    }
}

void on_diagnosed(const struct transition *t)
{
    struct job_model *job = t->job;
    struct diagnosis *diagnosis = &job->record.diagnosis;
    const struct diagnosis earlier = *diagnosis;

    *diagnosis = *t->in->diagnosis;
    diagnosis->seconds = job->record.total_s;
    if (earlier.request == diagnosis->request)
        diagnose_by_survey(job, diagnosis);
    job->next_status_s = job->next_sync_s = 0;
    /* A user who has asked for a profile gets the answer from that command. */
    if ((!text_equal(earlier.text, diagnosis->text) || !text_equal(earlier.report, diagnosis->report)) &&
        earlier.request == diagnosis->request)
        print_diagnosis(t);
    else if (!job->ended)
        poll_now(t);
}
