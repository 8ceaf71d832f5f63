#include "watchdogd/daemon/job.h"

#include <string.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "watchdogd/daemon/follower.h"
#include "watchdogd/loop/log.h"

enum { STATE_VERSION = 1, JOBS_MAX = 4096, JOBS_PER_USER = 2048 };
static const double save_within_s = 0.25;

void job_resolve_settings(const struct job *job, const struct slurm_job_info *info, struct settings *settings)
{
    struct subject subject = job->model.start.subject;

    if (info->target[0]) {
        TEXT_SET(subject.partition, info->partition);
        TEXT_SET(subject.qos, info->qos);
        TEXT_SET(subject.account, info->account);
    }
    policy_resolve(&job->manager->policy, &subject, &job->options, settings);
}

/* The plugin has the partition, QOS and account from the job's environment. Of these, Slurm is sure to
 * overwrite only a batch script's partition, and it may name all that the job was submitted to. */
static bool settings_are_sure(const struct policy *policy, const struct step_start *start)
{
    bool batch = start->step_id == STEP_BATCH;

    return !policy_has_scope(policy, SCOPE_QOS) && !policy_has_scope(policy, SCOPE_ACCOUNT) &&
           (batch ? !strchr(start->subject.partition, ',') : !policy_has_scope(policy, SCOPE_PARTITION));
}

/* A "start" message and a state file both have the step, its options and its owner. */
static int job_new(struct manager *manager, const json_t *object, const json_t *start, struct job **made,
                   struct error *error)
{
    struct job *job = *made = calloc(1, sizeof(*job));
    struct settings settings;

    if (!job)
        return fail_memory(error);
    job->manager = manager;
    job->follower_socket = job->task_socket = job->end_socket = -1;
    job->lines = json_array();
    job->notices = json_array();
    LIST_INSERT_HEAD(&manager->jobs, job, link);
    manager->job_count++;
    options_decode(&job->options, json_object_get(object, "options"));
    if (fields_decode(step_start_fields, start, &job->model.start, error) < 0)
        return -EBADMSG;
    job_resolve_settings(job, &job->model.info, &settings);
    job_model_init(&job->model, job->model.start.step_id == STEP_BATCH ? IN_BATCH_JOB : IN_STEP, &settings,
                   clock_steady_s(), clock_unix_s());
    job->model.can_survey = true;
    observation_init(&job->observation);
    return identity_decode(&job->identity, json_object_get(object, "identity"), error);
}

static int count_jobs_of(const struct manager *manager, uid_t uid)
{
    const struct job *job = NULL;
    int count = 0;

    LIST_FOREACH (job, &manager->jobs, link)
        count += job->identity.uid == uid;
    return count;
}

int job_create(struct manager *manager, const json_t *message, const struct process_id *stepd,
               struct error *error)
{
    struct job *job = NULL;

    if (manager->job_count >= JOBS_MAX)
        return fail(error, -ENOSPC, "%d jobs are watched already", JOBS_MAX);
    int r = job_new(manager, message, message, &job, error);

    if (r == 0 && count_jobs_of(manager, job->identity.uid) > JOBS_PER_USER)
        r = fail(error, -ENOSPC, "%d jobs of this user are watched already", JOBS_PER_USER);
    if (r < 0) {
        job_free(job);
        return r;
    }
    TEXT_FORMAT(job->file, "%lld-%lld-%lld.json", (long long)job->model.start.job_id, (long long)stepd->pid,
                (long long)stepd->started);
    JOB_FEED(job, INPUT_STARTED, .root = *stepd, .sent_s = message_sent_s(message), .text = manager->node,
             .settings_are_sure = settings_are_sure(&manager->policy, &job->model.start));
    job_schedule_tick(job);
    return 0;
}

int job_load(struct manager *manager, const char *file, struct error *error)
{
    AUTO_JSON json_t *saved = NULL;
    struct job *job = NULL;
    struct settings settings;
    int r = file_load_json(manager->runs_dir, file, STATE_VERSION, &saved, error);

    if (r < 0)
        return r;
    if (job_new(manager, saved, json_object_get(saved, "start"), &job, error) < 0 ||
        job_model_decode(&job->model, saved, error) < 0) {
        job_free(job);
        return fail(error, -EBADMSG, "%s is damaged: %s", file, error->text);
    }
    TEXT_SET(job->file, file);
    job->files = json_incref(json_object_get(saved, "files"));
    job->exclusions = json_incref(json_object_get(saved, "exclusions"));
    job_resolve_settings(job, &job->model.info, &settings);
    JOB_FEED(job, INPUT_RESUMED, .settings = &settings,
             .rebooted = !text_equal(json_text_at(saved, "boot_id"), manager->boot_id));
    job_schedule_tick(job);
    return 0;
}

int job_save(struct job *job)
{
    timer_stop(&job->saving);
    if (job->model.phase == PHASE_DONE)
        return 0;
    AUTO_JSON json_t *saved = job_model_encode(&job->model);
    AUTO_JSON json_t *more = json_pack(
        "{s:i, s:s, s:o, s:o, s:O?, s:O*}", "version", STATE_VERSION, "boot_id", job->manager->boot_id,
        "identity", identity_encode(&job->identity), "options", options_encode(&job->options), "files",
        job->files, "exclusions", job->model.excludes ? job->exclusions : NULL);
    struct error error;
    int r = json_object_update(saved, more) < 0
                ? fail_memory(&error)
                : file_save_json(job->manager->runs_dir, job->file, saved, 0, &error);

    if (r < 0)
        log_write(LOG_ERR, "job %s: in the state folder: %s", job->model.record.job, error.text);
    return r;
}

static void on_save_due(void *job)
{
    job_save(job);
}

void job_save_soon(struct job *job)
{
    if (!job->saving.source)
        timer_set(&job->saving, job->manager->loop.event, save_within_s, on_save_due, job);
}

void job_free(struct job *job)
{
    if (!job)
        return;
    LIST_REMOVE(job, link);
    job->manager->job_count--;
    follower_stop(job);
    timer_stop(&job->tick);
    timer_stop(&job->saving);
    timer_stop(&job->request_timer);
    child_cancel(&job->posting);
    child_cancel(&job->request);
    close_fd(&job->task_socket);
    close_fd(&job->end_socket);
    job_survey_end(&job->survey);
    profile_capture_free(&job->capture);
    json_decref(job->node_search);
    free(job->listed_steps);
    json_decref(job->exclusions);
    json_decref(job->files);
    json_decref(job->lines);
    json_decref(job->lines_sent);
    json_decref(job->notices);
    identity_free(&job->identity);
    options_free(&job->options);
    free(job);
}

struct job *job_find(const struct manager *manager, int64_t job_id, int64_t step_id)
{
    struct job *job = NULL;

    LIST_FOREACH (job, &manager->jobs, link)
        if (job->model.start.job_id == job_id && job->model.start.step_id == step_id && !job->model.ended)
            break;
    return job;
}
