#include "watchdogd/daemon/plugin_messages.h"

#include <fcntl.h>

#include "common/base/text.h"
#include "watchdogd/daemon/containers.h"
#include "watchdogd/daemon/job.h"
#include "watchdogd/daemon/profiler_client.h"
#include "watchdogd/daemon/surveyor_client.h"

bool plugin_messages_trusts(const struct ucred *peer)
{
    return peer->uid == 0 || peer->uid == geteuid();
}

void plugin_messages_forget(const struct job *job)
{
    struct manager *manager = job->manager;

    if (job->model.start.under_batch && job->model.info.batch)
        manager->batch_jobs[manager->batch_job_count++ % BATCH_JOBS_MAX] =
            (struct batch_job){job->model.start.job_id, job->identity.uid};
}

/* Another node decides, unless the user made that up to escape a locked policy. Only the controller can say
 * so, and it is asked once for each job, by a step's first node. */
static bool is_watched_elsewhere(const struct manager *manager, const struct step_start *start,
                                 const json_t *message)
{
    json_int_t uid = json_integer_value(json_object_get(json_object_get(message, "identity"), "uid"));
    bool known = start->on_other_node || !policy_locks(&manager->policy, SETTING_ENABLED);

    for (size_t i = 0; i < BATCH_JOBS_MAX && !known; i++)
        known = manager->batch_jobs[i].job_id == start->job_id && manager->batch_jobs[i].uid == uid;
    return start->under_batch && known;
}

static int on_start(struct manager *manager, pid_t pid, const json_t *message, struct error *error)
{
    struct step_start start = {0};
    /* A short step can be gone by now, and its "end" is then next in line. */
    struct process stepd = {.id = {.pid = pid}};

    if (fields_decode(step_start_fields, message, &start, error) < 0)
        return -EBADMSG;
    process_read(pid, &stepd);
    struct job *job = job_find(manager, start.job_id, STEP_BATCH);

    /* An earlier attempt, or an earlier job with this id, whose end we missed. A script that has only just
     * gone is neither: its "end" is further down the line. */
    if (job && (start.step_id == STEP_BATCH || job->model.missing)) {
        JOB_FEED(job, INPUT_ENDED);
        job = NULL;
    }
    if (job)
        JOB_FEED(job, INPUT_STEP_STARTED, .root = stepd.id);
    return job || is_watched_elsewhere(manager, &start, message)
               ? 0
               : job_create(manager, message, &stepd.id, error);
}

/* Of one task, or of the `whole` step. */
static int on_end(struct manager *manager, pid_t pid, bool whole, const json_t *message, int socket,
                  struct error *error)
{
    struct step_exit end = {0};

    if (fields_decode(step_exit_fields, message, &end, error) < 0)
        return -EBADMSG;
    struct job *own = job_find(manager, end.job_id, end.step_id);
    struct job *script = job_find(manager, end.job_id, STEP_BATCH);

    if (!whole)
        surveyor_client_note_exit(manager, &end);
    /* It is the end of an earlier job with this id. */
    if (whole && own && own->model.roots[0].pid != pid && process_lives(&own->model.roots[0]))
        return 0;
    if (whole && own && own->end_socket < 0 && job_holds_end(&own->model))
        own->end_socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (!whole && (own || script))
        JOB_FEED(own ? own : script, INPUT_TASK_LEFT, .exit = &end);
    else if (own)
        JOB_FEED(own, INPUT_ENDED, .exit = &end, .sent_s = message_sent_s(message));
    else if (script)
        JOB_FEED(script, INPUT_STEP_ENDED, .exit = &end, .root.pid = pid);
    return 0;
}

/* Root's messages are read first, so a short step's "end" can overtake its claim. */
static struct job *find_unclaimed(const struct manager *manager, const struct claim *claim)
{
    struct job *job = NULL;

    LIST_FOREACH (job, &manager->jobs, link)
        if (job->model.start.job_id == claim->job_id && job->model.start.step_id == claim->step_id &&
            !job->model.claimed &&
            (!job->model.ended || job->model.phase <= PHASE_WATCHING || job->model.phase == PHASE_CONCLUDING))
            break;
    return job;
}

static int on_claim(struct manager *manager, const struct ucred *peer, const json_t *message, int socket,
                    struct error *error)
{
    struct claim claim = {0};

    if (fields_decode(claim_fields, message, &claim, error) < 0)
        return -EBADMSG;
    struct job *job = find_unclaimed(manager, &claim);

    /* A claim is only the user's word, so it counts for no job of another's. */
    if (!job || job->identity.uid != peer->uid)
        return 0;
    struct calibration cached;
    /* A task that found its cores in the cache has not asked us. */
    bool found = job->model.settings.calibrate != CALIBRATE_OFF &&
                 !(job->model.record.calibration.time > 0) &&
                 calibrator_find(&manager->calibrator, peer->pid, &cached);

    if (claim.rerun || claim.missing[0] || claim.leaves)
        job->task_socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    JOB_FEED(job, INPUT_CLAIMED, .claim = &claim, .sent_s = message_sent_s(message),
             .calibration = found ? &cached : NULL, .node = &manager->description,
             .features = manager->features);
    return 0;
}

int plugin_messages_receive(struct manager *manager, const struct ucred *peer, const json_t *message,
                            int *socket, struct error *error)
{
    const char *type = json_text_at(message, "type");

    if (text_equal(type, "claim"))
        return on_claim(manager, peer, message, *socket, error);
    if (text_equal(type, "profile"))
        return profiler_client_receive(manager, peer, message, socket, error);
    if (text_equal(type, "survey"))
        return surveyor_client_receive(manager, peer, message, socket, error);
    if (text_equal(type, "calibrate"))
        return calibrator_receive(&manager->calibrator, peer, message, socket, error);
    if (!plugin_messages_trusts(peer))
        return fail(error, -EPERM, "only root may send '%s'", type);
    if (text_equal(type, "switch"))
        return action_gate_receive(manager, socket);
    if (text_equal(type, "start"))
        return on_start(manager, peer->pid, message, error);
    if (text_equal(type, "containers"))
        return containers_receive(manager, message, error);
    if (text_equal(type, "task") || text_equal(type, "end"))
        return on_end(manager, peer->pid, text_equal(type, "end"), message, *socket, error);
    return fail(error, -EBADMSG, "unknown type '%s'", type);
}
