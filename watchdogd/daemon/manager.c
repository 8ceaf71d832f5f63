#include "watchdogd/daemon/manager.h"

#include <string.h>
#include <sys/file.h>

#include "common/base/text.h"
#include "common/ipc/calibration_call.h"
#include "common/linux/prefix.h"
#include "watchdogd/daemon/job.h"
#include "watchdogd/daemon/spool.h"
#include "watchdogd/loop/log.h"

static int open_program(const char *file, struct error *error)
{
    char path[PATH_MAX];

    TEXT_SET(path, file);
    prefix_path(file, path, sizeof(path));
    int program = open(path, O_PATH | O_CLOEXEC);

    return program < 0 ? fail_errno(error, "cannot find the program %s", path) : program;
}

static int open_folder(const struct manager *manager, const char *pattern, mode_t mode, char path[PATH_MAX],
                       struct error *error)
{
    int r = policy_expand(pattern, manager->node, path, PATH_MAX, error);

    return r < 0 || (r = dir_make(path, mode, error)) < 0 ? r : dir_open(AT_FDCWD, path, false, error);
}

/* Its files say whose uid and gid to take and which jobs to requeue, so nobody else may write there. */
static int open_state(struct manager *manager, struct error *error)
{
    char path[PATH_MAX];
    struct stat status;

    manager->loop.state_dir = open_folder(manager, manager->policy.state_dir, 0700, path, error);
    if (manager->loop.state_dir < 0)
        return manager->loop.state_dir;
    if (flock(manager->loop.state_dir, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return fail(error, -EBUSY, "another daemon is using %s", path);
    int *dirs[] = {&manager->runs_dir, &manager->spool.dir, &manager->outbox_dir};
    const char *names[] = {"runs", "spool", "outbox"};

    for (size_t i = 0; i < COUNT_OF(dirs); i++) {
        *dirs[i] = dir_open(manager->loop.state_dir, names[i], true, error);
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
    calibrator_describe_node(&((struct manager *)context)->calibrator);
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
        int r = identity_of_account(&manager->loop.service, policy->service_user, error);

        if (r != -ENOENT || policy->names_service_user)
            return r < 0 ? fail(error, r, "not starting without the service_user: %s", error->text) : 0;
        log_write(LOG_WARNING, "%s, so root calibrates and sends alerts; see service_user", error->text);
    }
    return identity_of_self(&manager->loop.service) < 0 ? fail_memory(error) : 0;
}

int manager_start(struct manager *manager, struct error *error)
{
    AUTO_NAMES struct names runs = {0};
    char path[PATH_MAX];
    int r = manager->loop.helper = open_program(HELPER_FILE, error);

    manager->loop.policy = &manager->policy;
    if (r < 0 || (r = open_state(manager, error)) < 0)
        return r;
    take_policy(manager);
    spool_start(&manager->spool);
    off_switch_load_copy(&manager->policy, manager->node, &manager->gate.off_switch);
    if ((r = sd_event_default(&manager->loop.event)) < 0 ||
        (r = sd_event_add_post(manager->loop.event, NULL, on_settled, manager)) < 0)
        return fail(error, r, "cannot make an event loop: %s", strerror(-r));
    if ((r = find_service_account(manager, error)) < 0 ||
        (r = manager->calibrator.program = open_program(CALIBRATE_FILE, error)) < 0 ||
        (r = manager->runtime_dir = open_folder(manager, manager->policy.runtime_dir, 0755, path, error)) <
            0 ||
        (r = outbox_create(&manager->loop, manager->outbox_dir, &manager->outbox, error)) < 0)
        return r;
    calibrator_start(&manager->calibrator, manager);
    node_describe("", &manager->description);
    isa_of_node(manager->features);
    node_boot_id(manager->boot_id, sizeof(manager->boot_id));
    helper_request(&manager->loop, NULL, "make-store", json_object(), 30, NULL, on_store_made, manager);
    dir_list(manager->runs_dir, ".", &runs);
    for (int i = 0; i < runs.count; i++)
        if (job_load(manager, runs.entry[i]->d_name, error) < 0)
            log_write(LOG_ERR, "cannot take over a job: %s", error->text);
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
        struct settings settings;

        job_resolve_settings(job, &job->model.info, &settings);
        JOB_FEED(job, INPUT_SETTINGS, .settings = &settings);
    }
    return 0;
}

void manager_stop(struct manager *manager)
{
    for (struct job *job = LIST_FIRST(&manager->jobs), *next = NULL; job; job = next) {
        next = LIST_NEXT(job, link);
        job_save(job);
        job_free(job);
    }
    child_cancel(&manager->calibrator.measuring);
    child_cancel(&manager->calibrator.filing);
    child_cancel(&manager->spool.filing);
    child_cancel(&manager->gate.reading);
    outbox_free(manager->outbox);
    metrics_stop(&manager->metrics);
}
