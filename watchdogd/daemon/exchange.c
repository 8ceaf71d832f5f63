#include "watchdogd/daemon/exchange.h"

#include <math.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/slurm/admin_comment.h"
#include "watchdogd/daemon/announce.h"
#include "watchdogd/daemon/requeue.h"
#include "watchdogd/daemon/spool.h"
#include "watchdogd/loop/log.h"

/* Without a shared store, the comment still says why. */
static void answer_rerun(struct job *job, const char *from_store)
{
    struct comment previous;
    char text[1400];

    comment_parse(job->state.info.comment, &previous);
    TEXT_SET(text, from_store);
    if (!text[0] && previous.requeues > 0 && previous.attempt == job->record.restart)
        TEXT_FORMAT(text, "this is a rerun: attempt %lld: %s", (long long)previous.attempt, previous.text);
    AUTO_JSON json_t *note = json_pack("{s:o}", "text", json_from_text(text));

    message_send(job->rerun_socket, "note", note);
    close_fd(&job->rerun_socket);
}

/* A snooze runs on the steady clock from when it is first seen. It was asked for since requests were last
 * read, which bounds how much of it can have passed, whatever this node's wall clock says. */
static void take_snooze(struct job *job, const struct sync_result *result)
{
    double now_s = clock_steady_s();

    if (result->snoozed_until > 0 && result->snoozed_until != job->record.verdict.snoozed_until) {
        double passed_s = fmax(clock_unix_s() - (result->snoozed_until - result->snooze_s), 0);

        job->record.verdict.snoozed_until = result->snoozed_until;
        job->state.snooze_end_s =
            now_s + result->snooze_s - fmin(passed_s, POLLS_PER_SYNC * job->settings.poll_s);
    }
}

static void take_result(struct job *job, const struct sync_result *result, const char *failure)
{
    take_snooze(job, result);
    job->capture.request = result->profile_time;
    job->capture.request_s = result->profile_s;
    if (result->has_baseline && !job->resized)
        job->state.baseline = result->baseline;
    if (result->requeues > job->state.requeues)
        job->state.requeues = result->requeues;
    if (job->rerun_socket >= 0)
        answer_rerun(job, result->rerun_note);
    announce_notice(job, &result->cpu_notice, false);
    if (failure && !job->store_failed) {
        log_write(LOG_WARNING, "job %s: %s", job->record.job, failure);
        announce_note(job, "while the store cannot be used, this job is only flagged, never stopped: %s",
                      failure);
    }
    job->store_failed = failure != NULL;
    job->synced_once |= !job->store_failed;
    if (job->store_failed)
        job->next_status_s = 0;
    if (job->sync_again && !job->state.ended)
        exchange_sync(job);
    job_proceed(job);
}

static void on_synced(void *job, struct child_result *outcome)
{
    AUTO_JSON json_t *reply = helper_reply(outcome);
    struct sync_result result = {.snoozed_until = NAN};

    fields_decode(sync_result_fields, json_object_get(reply, "result"), &result, NULL);
    take_result(job, &result, outcome->code < 0 ? outcome->error.text : NULL);
}

bool exchange_is_busy(const struct job *job)
{
    return job->syncing;
}

void exchange_sync(struct job *job)
{
    double now_s = clock_steady_s();
    bool routine = now_s >= job->next_status_s;
    uint64_t digest = status_hash(&job->record);
    struct sync_request sync = {
        .publish = routine || digest != job->published,
        /* Jobs that start together may give each other their first baseline. */
        .want_baseline = !job->synced_once || job->resized || job->state.phase == PHASE_CONFIRMING ||
                         (routine && !job->state.baseline.agreed),
        .want_sigill_advice = !job->synced_once || job->state.ended,
        .want_previous = !job->synced_once && job->record.restart > 0 && job_is_batch(job),
    };

    job->sync_again = exchange_is_busy(job);
    if (job->sync_again || !job->record.workload[0])
        return;
    job->next_sync_s = now_s + (POLLS_PER_SYNC - 0.5) * job->settings.poll_s;
    job->record.verdict.refresh_s = status_refresh_s(&job->settings);
    if (digest != job->published)
        job_save(job, false);
    job->published = digest;
    job->resized = false;
    TEXT_SET(sync.service_user, job->manager->policy.service_user);
    TEXT_FORMAT(sync.store, "%s", job->manager->policy.store);
    /* Jitter keeps an array's tasks from writing in step. */
    if (sync.publish)
        job->next_status_s =
            now_s + POLLS_PER_STATUS * job->settings.poll_s * (1 - (double)(random_bits() % 256) / 1024);
    json_t *request = fields_encode(sync_request_fields, &sync);

    json_object_set_new(request, "record", record_encode(&job->record));
    helper_request(job->manager, &job->identity, "sync", request, job_deadline_s(job), &job->syncing,
                   on_synced, job);
}

void exchange_sync_if_due(struct job *job)
{
    if (!exchange_is_busy(job) &&
        (clock_steady_s() >= job->next_sync_s || status_hash(&job->record) != job->published))
        exchange_sync(job);
}

static void file_again(void *job)
{
    exchange_file(job);
}

void exchange_finish(struct job *job)
{
    if (job->unfiled)
        job_retry(job, file_again);
    else
        job_remove(job);
}

/* The store and the state folder can be on one full disk. The record then stays in memory. */
static void set_aside(struct job *job, const char *cause)
{
    struct error error;
    int r = spool_add(job->manager, &job->identity, &job->record, &error);

    if (r == 0)
        log_write(LOG_WARNING, "job %s: its record waits in the state folder: %s", job->record.job, cause);
    else if (r == -E2BIG || !job->unfiled)
        log_write(LOG_ERR, "job %s: its record %s: %s, and %s", job->record.job,
                  r == -E2BIG ? "is lost" : "waits in memory", cause, error.text);
    job->unfiled = r < 0 && r != -E2BIG;
}

static void on_filed(void *context, struct child_result *result)
{
    struct job *job = context;

    json_decref(helper_reply(result));
    if (result->code < 0) {
        set_aside(job, result->error.text);
    } else {
        job->unfiled = false;
        log_write(LOG_INFO, "job %s: recorded as %s after %s", job->record.job,
                  outcome_names[job->record.outcome], DURATION(job->record.total_s));
    }
    if (job->state.release)
        requeue_release(job);
    else
        exchange_finish(job);
}

void exchange_file(struct job *job)
{
    job->state.phase = PHASE_FILING;
    job_save(job, job->state.release);
    helper_request(
        job->manager, &job->identity, "file",
        json_pack("{s:o, s:O*}", "record", record_encode(&job->record), "history", job->capture.timeline),
        job_deadline_s(job), &job->command, on_filed, job);
}
