#include "watchdogd/daemon/helper_requests.h"

#include <math.h>

#include "common/base/duration.h"
#include "watchdogd/daemon/follower.h"
#include "watchdogd/daemon/spool.h"
#include "watchdogd/loop/log.h"

enum { SYNCS_PER_HELPER = 32 };
static const double save_output_timeout_s = 900;

/* One helper's syncs, which are all of one identity. */
struct sync_batch {
    struct manager *manager;
    struct timer start;
    json_t *requests; /* NULL once the helper has been started */
};

static void on_synced(void *context, struct child_result *result)
{
    AUTO_FREE struct sync_batch *batch = context;
    AUTO_JSON json_t *reply = helper_reply(result);
    struct job *job = NULL;

    LIST_FOREACH (job, &batch->manager->jobs, link) {
        const json_t *own = json_array_get(json_object_get(reply, "syncs"), job->sync_index);
        const char *failure = result->code < 0 ? result->error.text : json_text_at(own, "error");
        struct sync_result synced = {.snoozed_until = NAN};

        if (job->sync_batch != batch)
            continue;
        job->sync_batch = NULL;
        int r = fields_decode(sync_result_fields, own, &synced, NULL);

        job->capture.request = synced.profile_time;
        job->capture.request_s = synced.profile_s;
        JOB_FEED(job, INPUT_SYNCED, .code = failure[0] ? -EIO : r, .text = failure, .synced = &synced);
    }
}

static void start_batch(void *context)
{
    struct sync_batch *batch = context;
    struct manager *manager = batch->manager;
    json_t *request = json_pack("{s:o, s:o}", "service_user", json_from_text(manager->policy.service_user),
                                "syncs", batch->requests);
    const struct job *job = NULL;

    batch->requests = NULL;
    LIST_FOREACH (job, &manager->jobs, link)
        if (job->sync_batch == batch) {
            helper_request(&manager->loop, &job->identity, "sync", request, job_deadline_s(&job->model), NULL,
                           on_synced, batch);
            return;
        }
    json_decref(request);
    free(batch);
}

/* Starting a helper costs far more than a sync, so a routine sync waits a moment for those of its user's
 * other jobs. */
void request_sync(struct job *job, const struct sync_request *sync)
{
    bool routine = job->model.phase == PHASE_WATCHING && job->model.synced_once && !job->model.judge_on_sync;
    json_t *request = fields_encode(sync_request_fields, sync);
    struct sync_batch *batch = NULL;
    const struct job *other = NULL;

    LIST_FOREACH (other, &job->manager->jobs, link)
        if (routine && other->sync_batch && other->sync_batch->requests &&
            identity_equal(&other->identity, &job->identity) &&
            json_array_size(other->sync_batch->requests) < SYNCS_PER_HELPER)
            batch = other->sync_batch;
    if (!batch && (batch = calloc(1, sizeof(*batch)))) {
        *batch = (struct sync_batch){.manager = job->manager, .requests = json_array()};
        timer_set(&batch->start, job->manager->loop.event, routine ? job->model.settings.poll_s / 10 : 0,
                  start_batch, batch);
    }
    if (!batch) {
        sd_event_exit(job->manager->loop.event, -ENOMEM);
        return;
    }
    bool only_requests =
        !sync->publish && !sync->want_baseline && !sync->want_previous && !sync->want_sigill_advice;

    json_object_set_new(request, "record",
                        only_requests ? record_encode_name(&job->model.record)
                                      : record_encode(&job->model.record));
    job->sync_batch = batch;
    job->sync_index = json_array_size(batch->requests);
    json_array_append_new(batch->requests, request);
}

static void on_output_saved(void *job, struct child_result *result)
{
    AUTO_JSON json_t *reply = helper_reply(result);

    JOB_FEED(job, INPUT_ANSWER, .code = result->code, .text = result->error.text,
             .kept = json_object_get(reply, "kept"));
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

void request_save_output(struct job *job)
{
    const struct job_model *model = &job->model;
    json_t *files = job->files ? json_copy(job->files) : json_array();

    /* Slurm truncates these two even if the follower never got to see them. */
    add_file(files, model->claim.output);
    add_file(files, model->claim.errors);
    helper_request(&job->manager->loop, &job->identity, "keep",
                   json_pack("{s:o, s:s, s:I, s:I}", "files", files, "run", model->record.id, "attempt",
                             (json_int_t)model->record.restart + 1, "limit",
                             (json_int_t)model->settings.keep_limit_bytes),
                   save_output_timeout_s, &job->request, on_output_saved, job);
}

/* The store and the state folder can be on one full disk. */
static void on_filed(void *context, struct child_result *result)
{
    struct job *job = context;
    const struct record *record = &job->model.record;
    struct error error;

    json_decref(helper_reply(result));
    int r = result->code < 0 ? spool_add(job->manager, &job->identity, record, &error) : 0;

    if (result->code == 0)
        log_write(LOG_INFO, "job %s: recorded as %s after %s", record->job, outcome_names[record->outcome],
                  DURATION(record->total_s));
    else if (r == 0)
        log_write(LOG_WARNING, "job %s: its record waits in the state folder: %s", record->job,
                  result->error.text);
    else if (r == -E2BIG || !job->model.unfiled)
        log_write(LOG_ERR, "job %s: its record %s: %s, and %s", record->job,
                  r == -E2BIG ? "is lost" : "waits in memory", result->error.text, error.text);
    JOB_FEED(job, INPUT_ANSWER, .code = r == -E2BIG ? 0 : r);
}

void request_filing(struct job *job)
{
    AUTO_JSON json_t *request = json_pack("{s:o, s:O*}", "record", record_encode(&job->model.record),
                                          "history", job->capture.timeline);
    double timeout_s = job_deadline_s(&job->model);

    /* A longer job's history may not fit into a message, and its helper costs little in comparison. */
    if (!job_is_short(&job->model) || !follower_file(job, request, timeout_s, on_filed))
        helper_request(&job->manager->loop, &job->identity, "file", json_incref(request), timeout_s,
                       &job->request, on_filed, job);
}
