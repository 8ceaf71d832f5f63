#include "watchdogd/daemon/requeue.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "watchdogd/daemon/announce.h"
#include "watchdogd/daemon/exchange.h"
#include "watchdogd/daemon/follower.h"
#include "watchdogd/daemon/watch.h"
#include "watchdogd/loop/log.h"

static const double keep_timeout_s = 900;
static const double drain_poll_s = 0.2;

static bool has_told(const struct job *job, const char *kind)
{
    return job->record.event_count && text_equal(job->record.events[job->record.event_count - 1].kind, kind);
}

static void tell_held(struct job *job, const char *kind, const char *reason, const char *response)
{
    struct event event = {.level = LEVEL_ACT, .action = ACTION_HOLD, .seconds = job->record.total_s};

    TEXT_SET(event.kind, kind);
    TEXT_SET(event.reason, reason);
    TEXT_SET(event.response, response);
    TEXT_FORMAT(event.advice, "To start it: scontrol release %s", job->record.job);
    announce_in_slurm(job, &event);
    /* An earlier daemon may have got this far. */
    if (!has_told(job, kind))
        announce_event(job, &event);
}

static void on_kept(void *context, struct child_result *result)
{
    struct job *job = context;
    struct record *record = &job->record;
    AUTO_JSON json_t *reply = helper_reply(result);
    const json_t *kept = json_object_get(reply, "kept");
    char reason[400];

    record->kept_count = json_array_size(kept) < KEPT_MAX ? json_array_size(kept) : KEPT_MAX;
    for (size_t i = 0; i < record->kept_count; i++)
        TEXT_SET(record->kept[i].text, json_string_value(json_array_get(kept, i)));
    if (result->code < 0) {
        job->state.release = false;
        TEXT_FORMAT(reason, "its output could not be kept: %.350s", result->error.text);
        tell_held(job, "keep_failed", reason, "It stays held, since a rerun would overwrite that output.");
    }
    job_when_quiet(job, watch_conclude);
}

static void add_file(json_t *files, const char *path)
{
    AUTO_JSON json_t *entry = json_from_bytes(path);

    for (size_t i = 0; i < json_array_size(files); i++)
        if (json_equal(json_array_get(files, i), entry))
            return;
    if (path[0])
        json_array_append(files, entry);
}

static void keep(struct job *job)
{
    json_t *files = job->files ? json_copy(job->files) : json_array();

    /* Slurm truncates these two even if the follower never got to see them. */
    add_file(files, job->state.claim.output);
    add_file(files, job->state.claim.errors);
    job->state.phase = PHASE_KEEPING;
    job_save(job, true);
    helper_request(job->manager, &job->identity, "keep",
                   json_pack("{s:o, s:s, s:I, s:I}", "files", files, "run", job->record.id, "attempt",
                             (json_int_t)job->record.restart + 1, "limit",
                             (json_int_t)job->settings.keep_limit_bytes),
                   keep_timeout_s, &job->command, on_kept, job);
}

static void check_drained(void *context)
{
    struct job *job = context;

    for (size_t i = 0; i < job->state.root_count; i++)
        if (process_lives(&job->state.roots[i])) {
            timer_set(&job->retry, job->manager->event, drain_poll_s, check_drained, job);
            return;
        }
    job_advance_clock(job);
    job->state.ended = true;
    follower_ask(job);
    job_when_quiet(job, keep);
}

void requeue_drain(struct job *job)
{
    check_drained(job);
}

static void release(void *context);

static void on_released(void *context, struct child_result *result)
{
    struct job *job = context;
    /* Its user may have cancelled it meanwhile. */
    bool gone =
        strstr(result->error.text, "already finished") || strstr(result->error.text, "Invalid job id");

    if (result->code == 0 || gone) {
        log_write(LOG_INFO, "job %s: %s", job->record.job,
                  gone ? "gone before its rerun" : "released for its rerun");
        job->state.release = false;
        /* Its comment must no longer say that it is held. */
        if (!gone && has_told(job, "release_failed"))
            announce_in_slurm(job, &job->state.intent);
        job_when_quiet(job, exchange_finish);
    } else if (job_retry(job, release)) {
        tell_held(job, "release_failed", result->error.text,
                  "It is still held, and the daemon keeps trying.");
    }
}

/* Without its exclusions a job may come back here, which is better than staying held. */
static void on_excluded(void *context, struct child_result *result)
{
    struct job *job = context;

    if (result->code < 0)
        log_write(LOG_WARNING, "job %s: cannot exclude nodes from its rerun: %s", job->record.job,
                  result->error.text);
    json_decref(job->exclusions);
    job->exclusions = NULL;
    release(job);
}

static void release(void *context)
{
    struct job *job = context;
    const char *target = job->state.info.target;
    AUTO_FREE char *assignment = NULL;
    char subject[48];

    TEXT_FORMAT(subject, "JobId=%s", target);
    if (json_is_string(job->exclusions) &&
        asprintf(&assignment, "ExcNodeList=%s", json_string_value(job->exclusions)) > 0)
        slurmctld_run(job->manager->event, (const char *[]){"scontrol", "update", subject, assignment, NULL},
                      &job->command, on_excluded, job);
    else
        slurmctld_run(job->manager->event, (const char *[]){"scontrol", "release", target, NULL},
                      &job->command, on_released, job);
}

void requeue_release(struct job *job)
{
    /* A new daemon must not pass over a record that is still to be filed. */
    if (!job->unfiled)
        job->state.phase = PHASE_RELEASING;
    job_save(job, true);
    release(job);
}

static void ask_if_held(void *job);

/* While no daemon ran, somebody may have released the job. Its files are then the rerun's, and a hold on it
 * now would not be ours. */
static void on_asked_if_held(void *context, struct child_result *result)
{
    struct job *job = context;
    struct slurm_job_info info = {.restart = -1};
    int r = job_read_facts(job, result, &info);

    if (r < 0 && r != -ENOENT) {
        job_retry(job, ask_if_held);
        return;
    }
    bool waiting = info.restart == job->record.restart + 1 &&
                   (text_equal(info.state, "PENDING") || text_equal(info.state, "COMPLETING") ||
                    text_after(info.state, "REQUEUE"));

    job->retry_s = 0;
    job->state.release &= waiting && !info.held_anew;
    if (job->state.phase == PHASE_RELEASING && job->state.release)
        release(job);
    else if (job->state.phase == PHASE_RELEASING)
        job_remove(job);
    else if (job->state.phase == PHASE_FILING)
        exchange_file(job);
    else if (waiting)
        requeue_drain(job);
    else
        watch_conclude(job);
}

static void ask_if_held(void *job)
{
    job_ask_controller(job, on_asked_if_held);
}

void requeue_resume(struct job *job)
{
    if (job->state.phase == PHASE_KEEPING)
        job->state.phase = PHASE_DRAINING;
    ask_if_held(job);
}
