#include "watchdogd/daemon/job.h"

#include <math.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "watchdogd/daemon/exchange.h"
#include "watchdogd/daemon/follower.h"
#include "watchdogd/daemon/relocate.h"
#include "watchdogd/loop/log.h"
#include "watchdogd/loop/slurm_child.h"

enum { STATE_VERSION = 1, JOBS_MAX = 4096, JOBS_PER_USER = 2048 };

static const char *const phase_names[] = {"asking",  "watching", "confirming", "acting", "draining",
                                          "keeping", "filing",   "releasing",  NULL};

static const struct field state_fields[] = {
    FIELD_OF_ENUM(struct job_state, phase, phase_names),
    FIELD(struct job_state, boot_id),
    FIELD_OF_OBJECT(struct job_state, start, step_start_fields),
    FIELD(struct job_state, claimed),
    FIELD_OF_OBJECT(struct job_state, claim, claim_fields),
    FIELD_OF_OBJECT(struct job_state, info, job_info_fields, .key = "facts"),
    FIELD_OF_OBJECT(struct job_state, baseline, baseline_fields),
    FIELD_OF_LIST(struct job_state, roots, root_count, process_id_fields),
    FIELD(struct job_state, roots_lost),
    FIELD(struct job_state, ended),
    FIELD(struct job_state, step_failed),
    FIELD(struct job_state, paused),
    FIELD(struct job_state, clock_s),
    FIELD(struct job_state, began_s),
    FIELD(struct job_state, snooze_end_s),
    FIELD(struct job_state, requeues),
    FIELD_OF_ENUM(struct job_state, kind, kind_names),
    FIELD_OF_OBJECT(struct job_state, intent, event_fields),
    FIELD(struct job_state, tries),
    FIELD(struct job_state, release),
    {0},
};

static struct job *job_new(struct manager *manager)
{
    struct job *job = calloc(1, sizeof(*job));

    if (!job)
        return NULL;
    job->manager = manager;
    job->follower_socket = job->rerun_socket = job->leaving_socket = -1;
    job->say = json_array();
    job->posts = json_array();
    observation_init(&job->observation);
    record_init(&job->record);
    baseline_init(&job->state.baseline);
    LIST_INSERT_HEAD(&manager->jobs, job, link);
    manager->job_count++;
    return job;
}

/* A "start" message and a state file both have these. */
static int read_owner(struct job *job, const json_t *object, struct error *error)
{
    options_decode(&job->options, json_object_get(object, "options"));
    job_resolve_settings(job);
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
               struct job **job, struct error *error)
{
    if (manager->job_count >= JOBS_MAX)
        return fail(error, -ENOSPC, "%d jobs are watched already", JOBS_MAX);
    struct job *made = job_new(manager);

    if (!made)
        return fail_memory(error);
    struct job_state *state = &made->state;
    struct record *record = &made->record;

    if (fields_decode(step_start_fields, message, &state->start, error) < 0 ||
        read_owner(made, message, error) < 0) {
        job_free(made);
        return -EBADMSG;
    }
    if (count_jobs_of(manager, made->identity.uid) > JOBS_PER_USER) {
        job_free(made);
        return fail(error, -ENOSPC, "%d jobs of this user are watched already", JOBS_PER_USER);
    }
    TEXT_FORMAT(made->file, "%lld-%lld-%lld.json", (long long)state->start.job_id, (long long)stepd->pid,
                (long long)stepd->started);
    TEXT_SET(state->boot_id, manager->boot_id);
    state->roots[state->root_count++] = *stepd;
    state->clock_s = message_sent_s(message);
    state->began_s = clock_steady_s();
    record->job_id = state->start.job_id;
    record->step_id = job_is_batch(made) ? NO_STEP : state->start.step_id;
    record->outcome = OUTCOME_RUNNING;
    /* Its files are named by the millisecond, which must be the same however the time has travelled. */
    record->started = record->updated = round(clock_unix_s() * 1000) / 1000;
    TEXT_FORMAT(record->job, "%lld", (long long)record->job_id);
    TEXT_FORMAT(record->id, "%s-%s-%.3f", manager->node, record->job, record->started);
    TEXT_SET(record->user, state->start.subject.user);
    TEXT_SET(record->node, manager->node);
    *job = made;
    return 0;
}

int job_load(struct manager *manager, const char *file, struct job **job, struct error *error)
{
    AUTO_JSON json_t *saved = NULL;
    int r = file_load_json(manager->runs_dir, file, STATE_VERSION, &saved, error);

    if (r < 0)
        return r;
    struct job *made = job_new(manager);

    if (!made)
        return fail_memory(error);
    if (fields_decode(state_fields, saved, &made->state, error) < 0 || read_owner(made, saved, error) < 0 ||
        record_decode(&made->record, json_object_get(saved, "record"), error) < 0 ||
        finding_states_decode(&made->incidents, json_object_get(saved, "incidents"), error) < 0) {
        job_free(made);
        return fail(error, -EBADMSG, "%s is damaged: %s", file, error->text);
    }
    TEXT_SET(made->file, file);
    made->files = json_incref(json_object_get(saved, "files"));
    made->exclusions = json_incref(json_object_get(saved, "exclusions"));
    /* After a reboot its pids and its clock mean nothing. */
    if (!text_equal(made->state.boot_id, manager->boot_id)) {
        TEXT_SET(made->state.boot_id, manager->boot_id);
        made->state.root_count = 0;
        made->state.ended = true;
    }
    *job = made;
    return 0;
}

int job_save(struct job *job, bool durable)
{
    AUTO_JSON json_t *saved = fields_encode(state_fields, &job->state);
    AUTO_JSON json_t *more =
        json_pack("{s:i, s:o, s:o, s:o, s:o, s:O?, s:O*}", "version", STATE_VERSION, "identity",
                  identity_encode(&job->identity), "options", options_encode(&job->options), "record",
                  record_encode(&job->record), "incidents", finding_states_encode(&job->incidents), "files",
                  job->files, "exclusions", job->exclusions);
    struct error error;

    /* A later copy must not take the place of a durable one without being so too. */
    durable |= job->state.tries > 0 || job->state.release;
    int r = json_object_update(saved, more) < 0
                ? fail_memory(&error)
                : file_save_json(job->manager->runs_dir, job->file, saved, durable, &error);

    if (r < 0)
        log_write(LOG_ERR, "job %s: in the state folder: %s", job->record.job, error.text);
    return r;
}

void job_free(struct job *job)
{
    LIST_REMOVE(job, link);
    job->manager->job_count--;
    follower_stop(job);
    timer_stop(&job->tick);
    timer_stop(&job->retry);
    child_cancel(&job->syncing);
    child_cancel(&job->posting);
    child_cancel(&job->command);
    close_fd(&job->rerun_socket);
    relocate_end(job);
    profile_capture_free(&job->capture);
    json_decref(job->exclusions);
    json_decref(job->files);
    json_decref(job->say);
    json_decref(job->posts);
    identity_free(&job->identity);
    options_free(&job->options);
    free(job);
}

void job_remove(struct job *job)
{
    unlinkat(job->manager->runs_dir, job->file, 0);
    job_free(job);
}

struct job *job_find(const struct manager *manager, int64_t job_id, int64_t step_id)
{
    struct job *job = NULL;

    LIST_FOREACH (job, &manager->jobs, link)
        if (job->state.start.job_id == job_id && job->state.start.step_id == step_id && !job->state.ended)
            break;
    return job;
}

void job_ask_controller(struct job *job, child_done *done)
{
    char format[FORMAT_SIZE];
    char id[24];

    job_info_format(job->separator, format);
    TEXT_FORMAT(id, "%lld", (long long)job->record.job_id);
    slurm_child_start(job->manager->event, SLURM_QUERY_JOB, ARGUMENTS(id), format, &job->command, done, job);
}

int job_read_facts(struct job *job, struct child_result *result, struct slurm_job_info *info)
{
    struct slurm_job_info found;
    int r = result->code == 0
                ? job_info_parse(result->output, job->record.job_id, job->separator, &found, &result->error)
            : slurm_job_is_unknown(result->error.text) ? -ENOENT
                                                       : -EIO;

    if (r < 0)
        return r;
    if (job->state.phase == PHASE_ASKING ? found.uid != job->identity.uid
                                         : !job_info_is_same_job(&job->state.info, &found))
        return fail(&result->error, -ENOENT, "its id now belongs to another job");
    *info = found;
    return 0;
}

bool job_is_batch(const struct job *job)
{
    return job->state.start.step_id == STEP_BATCH;
}

void job_resolve_settings(struct job *job)
{
    policy_resolve(&job->manager->policy, &job->state.start.subject, &job->options, &job->settings);
}

/* The time since the last look goes by how the job was then, which errs equally both ways. */
void job_advance_clock(struct job *job)
{
    double now_s = clock_steady_s();

    if (job->state.ended)
        return;
    *(job->state.paused ? &job->record.suspended_s : &job->record.total_s) += now_s - job->state.clock_s;
    job->state.clock_s = now_s;
    job->record.updated = clock_unix_s();
}

struct verdict_input job_verdict_input(const struct job *job)
{
    return (struct verdict_input){&job->observation, &job->state.baseline, &job->settings,
                                  job->record.total_s, false};
}

double job_clock_step_s(const struct job *job)
{
    return (clock_unix_s() - job->record.started) - (clock_steady_s() - job->state.began_s);
}

bool job_is_snoozed(const struct job *job)
{
    return clock_steady_s() < job->state.snooze_end_s;
}

double job_deadline_s(const struct job *job)
{
    return fmax(5, 3 * job->settings.poll_s);
}

bool job_retry(struct job *job, void (*again)(void *job))
{
    bool first = job->retry_s <= 0;

    job->retry_s = first ? job->settings.poll_s : fmin(2 * job->retry_s, 30 * job->settings.poll_s);
    timer_set(&job->retry, job->manager->event, job->retry_s, again, job);
    return first;
}

void job_when_quiet(struct job *job, void (*next)(struct job *job))
{
    job->when_quiet = next;
    job_proceed(job);
}

void job_proceed(struct job *job)
{
    void (*next)(struct job *) = job->when_quiet;

    if (!next || follower_is_busy(job) || exchange_is_busy(job) || job->posting)
        return;
    job->when_quiet = NULL;
    next(job);
}
