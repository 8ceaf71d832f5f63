#include "watchdogd/daemon/plugin_messages.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/base/text.h"
#include "watchdogd/daemon/containers.h"
#include "watchdogd/daemon/profiler_client.h"
#include "watchdogd/daemon/watch.h"

bool plugin_messages_trusts(const struct ucred *peer)
{
    return peer->uid == 0 || peer->uid == geteuid();
}

static void add_step(struct job *job, const struct process_id *stepd)
{
    struct job_state *state = &job->state;

    if (state->root_count == ROOTS_MAX)
        state->roots_lost = true;
    else
        state->roots[state->root_count++] = *stepd;
    job_save(job, false);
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

    /* An earlier attempt, or an earlier job with this id, whose end we missed. */
    if (job && (start.step_id == STEP_BATCH || !process_lives(&job->state.roots[0]))) {
        watch_ended(job, -1);
        job = NULL;
    }
    if (job) {
        add_step(job, &stepd.id);
        return 0;
    }
    /* Another node decides, unless the user made that up to escape a locked policy. */
    if (start.under_batch && !policy_locks(&manager->policy, SETTING_ENABLED))
        return 0;
    int r = job_create(manager, message, &stepd.id, &job, error);

    if (r == 0)
        watch_begin(job);
    return r;
}

/* A step that its script killed, as it would a monitor, has not failed. */
static bool is_failure(int status)
{
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;

    return status != 0 && signal != SIGTERM && signal != SIGKILL && signal != SIGINT && signal != SIGHUP;
}

static int on_end(struct manager *manager, pid_t pid, const json_t *message, struct error *error)
{
    struct step_exit end = {0};

    if (fields_decode(step_exit_fields, message, &end, error) < 0)
        return -EBADMSG;
    struct job *own = job_find(manager, end.job_id, end.step_id);
    struct job *script = job_find(manager, end.job_id, STEP_BATCH);

    /* It is the end of an earlier job with this id. */
    if (own && own->state.roots[0].pid != pid && process_lives(&own->state.roots[0]))
        return 0;
    if (own) {
        job_advance_clock(own);
        own->record.total_s = fmax(own->record.total_s - (own->state.clock_s - message_sent_s(message)), 0);
        own->state.clock_s = message_sent_s(message);
        /* This stops its clock there. */
        own->state.ended = true;
        watch_ended(own, (int)(end.status & 0xffff));
    } else if (script) {
        script->state.step_failed |= is_failure((int)end.status);
        script->record.illegal_instruction |= shell_status((int)end.status) == 128 + SIGILL;
        if (script->departure.step_id == end.step_id)
            script->departure.job_id = 0;
    }
    return 0;
}

static int on_task_left(struct manager *manager, const json_t *message, struct error *error)
{
    struct step_exit left = {0};

    if (fields_decode(step_exit_fields, message, &left, error) < 0)
        return -EBADMSG;
    struct job *job = job_find(manager, left.job_id, left.step_id);

    if (!job)
        job = job_find(manager, left.job_id, STEP_BATCH);
    if (job)
        job->departure = left;
    return 0;
}

/* Root's messages are read first, so a short step's "end" can overtake its claim. */
static struct job *find_unclaimed(const struct manager *manager, const struct claim *claim)
{
    struct job *job = NULL;

    LIST_FOREACH (job, &manager->jobs, link)
        if (job->state.start.job_id == claim->job_id && job->state.start.step_id == claim->step_id &&
            !job->state.claimed && (!job->state.ended || job->state.phase <= PHASE_WATCHING))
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
    /* A task that found its cores in the cache has not asked us. */
    if (job->settings.calibrate != CALIBRATE_OFF && !(job->record.calibration.time > 0) &&
        !calibrator_find(manager->calibrator, peer->pid, &job->record.calibration))
        calibration_init(&job->record.calibration);
    watch_claimed(job, &claim, message_sent_s(message), socket);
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
    if (text_equal(type, "calibrate"))
        return calibrator_receive(manager->calibrator, peer, message, socket, error);
    if (!plugin_messages_trusts(peer))
        return fail(error, -EPERM, "only root may send '%s'", type);
    if (text_equal(type, "switch"))
        return action_gate_receive(manager, socket);
    if (text_equal(type, "start"))
        return on_start(manager, peer->pid, message, error);
    if (text_equal(type, "task"))
        return on_task_left(manager, message, error);
    if (text_equal(type, "containers"))
        return containers_receive(manager, message, error);
    if (text_equal(type, "end"))
        return on_end(manager, peer->pid, message, error);
    return fail(error, -EBADMSG, "unknown type '%s'", type);
}
