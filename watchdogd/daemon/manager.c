#include "watchdogd/daemon/manager.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/linux/node.h"
#include "common/linux/prefix.h"
#include "watchdogd/daemon/job.h"
#include "watchdogd/daemon/spool.h"
#include "watchdogd/daemon/watch.h"
#include "watchdogd/loop/log.h"

void helper_request(struct manager *manager, const struct identity *identity, const char *filing,
                    json_t *request, double timeout_s, struct child **slot, child_done *done, void *context)
{
    json_object_set_new(request, "store", json_from_bytes(manager->policy.store));
    AUTO_FREE char *input = json_dumps(request, JSON_COMPACT);
    struct child_spec spec = {
        .argv = (const char *[]){"prebench-helper", filing, NULL},
        .program = manager->helper,
        .identity = identity,
        .input = input,
        .timeout_s = timeout_s,
    };

    json_decref(request);
    child_start(manager->event, &spec, slot, done, context);
}

json_t *helper_reply(struct child_result *result)
{
    json_t *reply = result->code == 0 ? json_loads(result->output, 0, NULL) : NULL;

    if (result->code == 0 && !reply)
        result->code = fail(&result->error, -EBADMSG, "the helper's reply is damaged");
    if (json_object_get(reply, "error"))
        result->code = fail(&result->error, -EIO, "%s", json_text_at(reply, "error"));
    return reply;
}

static void age_requeues(struct manager *manager)
{
    double hours = (clock_steady_s() - manager->requeues_stamp_s) / 3600;

    manager->requeues_lately =
        fmax(0, manager->requeues_lately - hours * (double)manager->policy.node_requeues_per_hour);
    manager->requeues_stamp_s = clock_steady_s();
}

bool manager_at_requeue_limit(struct manager *manager)
{
    age_requeues(manager);
    return manager->requeues_lately + 1 > (double)manager->policy.node_requeues_per_hour;
}

void manager_count_requeue(struct manager *manager)
{
    age_requeues(manager);
    manager->requeues_lately++;
}

/* Its files say whose ids to take and which jobs to requeue, so nobody else may write there. */
static int open_state(struct manager *manager, struct error *error)
{
    char path[PATH_MAX];
    struct stat status;
    int r = policy_expand(manager->policy.state_dir, manager->node, path, sizeof(path), error);

    if (r < 0 || (r = dir_make(path, 0700, error)) < 0)
        return r;
    manager->lock = dir_open(AT_FDCWD, path, false, error);
    if (manager->lock < 0)
        return manager->lock;
    if (flock(manager->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return fail(error, -EBUSY, "another daemon is using %s", path);
    int *dirs[] = {&manager->runs_dir, &manager->spool.dir, &manager->outbox_dir};
    const char *names[] = {"runs", "spool", "outbox"};

    for (size_t i = 0; i < COUNT_OF(dirs); i++) {
        *dirs[i] = dir_open(manager->lock, names[i], true, error);
        if (*dirs[i] < 0)
            return fail(error, *dirs[i], "%s: %s", path, error->text);
        if (fstat(*dirs[i], &status) < 0 || status.st_uid != geteuid() || (status.st_mode & 022))
            return fail(error, -EPERM, "%s/%s must belong to the daemon's user, and be writable by no other",
                        path, names[i]);
    }
    return 0;
}

static void on_store_made(void *context, struct child_result *result)
{
    json_decref(helper_reply(result));
    if (result->code < 0)
        log_write(LOG_WARNING, "the store cannot be used yet: %s", result->error.text);
    spool_flush(context);
    action_gate_begin(context);
    calibrator_describe_node(((struct manager *)context)->calibrator);
}

static void adopt_jobs(struct manager *manager)
{
    AUTO_NAMES struct names names = {0};

    dir_list(manager->runs_dir, ".", &names);
    for (int i = 0; i < names.count; i++) {
        struct job *job = NULL;
        struct error error;

        if (job_load(manager, names.entry[i]->d_name, &job, &error) < 0)
            log_write(LOG_ERR, "cannot take over a job: %s", error.text);
        else
            watch_resume(job);
    }
}

/* Only a job's first node has it registered; on the others, being a task of slurmstepd is the proof. */
static bool admits(void *context, const struct ucred *peer, const struct calibrate_message *wish)
{
    const struct job *job = job_find(context, wish->job_id, wish->step_id);

    return task_stepd(peer->pid) && (!job || job->identity.uid == peer->uid);
}

static void on_calibrated(void *context, const struct ucred *peer, const struct calibrate_message *wish,
                          struct calibration_answer *answer)
{
    struct job *job = job_find(context, wish->job_id, wish->step_id);

    if (job)
        job->record.calibration = answer->calibration;
}

/* After each wake-up, so that these need no timer of their own while there are no jobs. */
static int on_settled(sd_event_source *source, void *manager)
{
    action_gate_tend(manager);
    metrics_tend(manager);
    return 0;
}

static void take_policy(struct manager *manager)
{
    struct settings settings;

    policy_resolve(&manager->policy, &(struct subject){.user = ""}, &(struct options){0}, &settings);
    manager->poll_s = settings.poll_s;
}

/* A directory that is not up yet hides an account too. Then systemd's restarts are the retries. */
static int find_service_account(struct manager *manager, struct error *error)
{
    const struct policy *policy = &manager->policy;

    if (geteuid() == 0) {
        int r = identity_of_account(&manager->service, policy->service_user, error);

        if (r != -ENOENT || policy->names_service_user)
            return r < 0 ? fail(error, r, "not starting without the service_user: %s", error->text) : 0;
        log_write(LOG_WARNING, "%s, so root calibrates and sends alerts; see service_user", error->text);
    }
    return identity_of_self(&manager->service) < 0 ? fail_memory(error) : 0;
}

int manager_start(struct manager *manager, struct error *error)
{
    char path[PATH_MAX] = HELPER_FILE;
    struct node_description description;

    manager->helper = manager->lock = manager->runs_dir = manager->spool.dir = manager->outbox_dir = -1;
    prefix_path(HELPER_FILE, path, sizeof(path));
    manager->helper = open(path, O_PATH | O_CLOEXEC);
    if (manager->helper < 0)
        return fail_errno(error, "cannot find the helper %s", path);
    int r = open_state(manager, error);

    if (r < 0)
        return r;
    take_policy(manager);
    off_switch_load_copy(&manager->policy, manager->node, &manager->gate.off_switch);
    if ((r = sd_event_default(&manager->event)) < 0 ||
        (r = sd_event_add_post(manager->event, &manager->tending, on_settled, manager)) < 0)
        return fail(error, r, "cannot make an event loop: %s", strerror(-r));
    if ((r = find_service_account(manager, error)) < 0)
        return r;
    r = calibrator_create(manager, &(struct calibrator_hooks){admits, on_calibrated, manager},
                          &manager->calibrator, error);
    if (r < 0 || (r = outbox_create(manager, &manager->outbox, error)) < 0)
        return r;
    node_describe("", &description);
    TEXT_SET(manager->node_class, description.class_name);
    isa_of_node(manager->features);
    node_boot_id(manager->boot_id, sizeof(manager->boot_id));
    helper_request(manager, NULL, "make-store", json_object(), 30, NULL, on_store_made, manager);
    adopt_jobs(manager);
    return 0;
}

const char *manager_config(const struct manager *manager)
{
    return manager->config ? manager->config : policy_site_path();
}

/* Sockets, locks and running helpers depend on these. */
static const char *key_that_needs_restart(const struct policy *old, const struct policy *fresh)
{
    if (!text_equal(old->store, fresh->store))
        return "store";
    if (!text_equal(old->runtime_dir, fresh->runtime_dir))
        return "runtime_dir";
    if (!text_equal(old->state_dir, fresh->state_dir))
        return "state_dir";
    return text_equal(old->service_user, fresh->service_user) ? NULL : "service_user";
}

int manager_reload(struct manager *manager, struct error *error)
{
    CLEANUP(policy_free) struct policy fresh;
    struct job *job = NULL;
    int r = policy_load(&fresh, manager_config(manager), log_fault, error);
    const char *fixed = key_that_needs_restart(&manager->policy, &fresh);

    manager->policy_stale = r < 0 || fixed;
    if (manager->policy_stale)
        return r < 0 ? r : fail(error, -EINVAL, "a new %s needs a restart of the daemon", fixed);
    struct policy old = manager->policy;

    manager->policy = fresh;
    fresh = old;
    take_policy(manager);
    outbox_hurry(manager->outbox);
    LIST_FOREACH (job, &manager->jobs, link) {
        struct response announced = job->settings.response;

        job_resolve_settings(job);
        /* A signal that was announced is sent as announced. */
        if (job->state.phase != PHASE_WATCHING && job->state.intent.action == ACTION_SIGNAL)
            job->settings.response = announced;
        record_set_action(&job->record, &job->settings.response);
    }
    return 0;
}

void manager_stop(struct manager *manager)
{
    for (struct job *job = LIST_FIRST(&manager->jobs), *next = NULL; job; job = next) {
        next = LIST_NEXT(job, link);
        job_save(job, false);
        job_free(job);
    }
    calibrator_free(manager->calibrator);
    spool_stop(manager);
    outbox_free(manager->outbox);
    action_gate_stop(manager);
    metrics_stop(&manager->metrics);
    sd_event_source_unref(manager->tending);
    close_fd(&manager->outbox_dir);
    identity_free(&manager->service);
    close_fd(&manager->helper);
    close_fd(&manager->runs_dir);
    close_fd(&manager->lock);
    manager->event = sd_event_unref(manager->event);
}
