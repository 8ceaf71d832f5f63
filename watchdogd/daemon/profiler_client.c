#include "watchdogd/daemon/profiler_client.h"

#include <math.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/prefix.h"
#include "common/base/text.h"
#include "common/linux/cpu_kin.h"
#include "common/store/store_sync.h"
#include "watchdogd/daemon/job.h"
#include "watchdogd/loop/log.h"
#include "watchdogd/stacks/otlp.h"

enum { SESSIONS_MOST = 128, SESSIONS_PER_USER = 64, GROUPS_MOST = 1024, CHUNK_BYTES = 65536 };
/* For loading eBPF and reading symbols, and for storing the result. */
static const double start_s = 5, finish_s = 5;

struct session {
    LIST_ENTRY(session) link;
    struct manager *manager;
    uid_t uid;
    struct sampling_wish wish;
    struct child *child;
    struct timer deadline; /* of a whole run's profile that goes on, the next check that it may */
    bool stopping;
    int socket;
    sd_event_source *source;
    char *body; /* as far as it has come */
    size_t length;
    int asker; /* a task that waits for the end, or -1 */
    struct session **slot;
    session_done *done;
    void *context;
};

static LIST_HEAD(, session) sessions;

static void session_free(struct session *session)
{
    LIST_REMOVE(session, link);
    if (session->slot)
        *session->slot = NULL;
    child_cancel(&session->child);
    timer_stop(&session->deadline);
    sd_event_source_unref(session->source);
    close_fd(&session->socket);
    close_fd(&session->asker);
    free(session->body);
    free(session);
}

static void post_body(struct session *session)
{
    const struct manager *manager = session->manager;
    struct error error = {"it is too large"};

    if (manager->policy.profile.otlp[0] &&
        (session->length > POST_MOST ||
         outbox_post(manager->outbox, manager->policy.profile.otlp, OTLP_CONTENT_TYPE, session->body,
                     session->length, &error) < 0))
        log_write(LOG_WARNING, "job %s: a profile is not exported: %s", session->wish.job, error.text);
    free(session->body);
    session->body = NULL;
    session->length = 0;
}

/* Returns what recv did. */
static ssize_t read_bodies(struct session *session)
{
    char chunk[CHUNK_BYTES];
    ssize_t length = recv(session->socket, chunk, sizeof(chunk), MSG_DONTWAIT);

    for (const char *at = chunk; at < chunk + length;) {
        const char *end = memchr(at, '\n', (size_t)(chunk + length - at));
        size_t piece = (size_t)((end ? end : chunk + length) - at);
        char *body =
            session->length + piece > POST_MOST ? NULL : realloc(session->body, session->length + piece + 1);

        if (body)
            memcpy((session->body = body) + session->length, at, piece);
        session->length = body ? session->length + piece : POST_MOST + 1;
        if (end)
            post_body(session);
        at += piece + 1;
    }
    return length;
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *session)
{
    ssize_t length = read_bodies(session);

    if (length == 0 || (length < 0 && errno != EAGAIN))
        sd_event_source_set_enabled(source, SD_EVENT_OFF);
    return 0;
}

static void end(struct session *session, const char *failure)
{
    session_done *done = session->done;
    void *context = session->context;

    while (read_bodies(session) > 0)
        continue;
    if (failure)
        log_write(LOG_WARNING, "job %s: its profile failed: %s", session->wish.job, failure);
    session_free(session);
    if (done)
        done(context, failure);
}

static void on_exit_of_child(void *session, struct child_result *result)
{
    end(session, result->code < 0 ? result->error.text : NULL);
}

static void on_deadline(void *session)
{
    end(session, "the profiler did not finish in time");
}

/* On a node that does not decide, nothing else would end a profile of the whole run. */
static void check_allowed(void *context)
{
    struct session *session = context;
    const struct manager *manager = session->manager;

    if (manager->policy.profile.sampler == SAMPLER_OFF || manager->policy.switched_off ||
        manager->restraint.off_switch.off)
        session_stop(session);
    else
        timer_set(&session->deadline, manager->event, POLLS_PER_SYNC * manager->poll_s, check_allowed,
                  session);
}

static int check_room(uid_t uid, struct error *error)
{
    const struct session *session = NULL;
    int all = 0;
    int own = 0;

    LIST_FOREACH (session, &sessions, link) {
        all++;
        own += session->uid == uid;
    }
    return all < SESSIONS_MOST && own < SESSIONS_PER_USER
               ? 0
               : fail(error, -EBUSY, "too many jobs are being profiled on this node");
}

/* Returns the daemon's end. The order fits into the socket's buffer. */
static int open_channel(const struct order *order, const struct identity *identity, int *theirs)
{
    AUTO_JSON json_t *request = fields_encode(order_fields, order);
    int pair[2];

    json_object_set_new(request, "identity", identity_encode(identity));
    AUTO_FREE char *text = json_dumps(request, JSON_COMPACT);

    if (!text || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return errno_code();
    AUTO_CLOSE int ours = pair[0];

    *theirs = pair[1];
    return send(ours, text, strlen(text), MSG_DONTWAIT) == (ssize_t)strlen(text) ? take_fd(&ours) : -EMSGSIZE;
}

int session_start(struct manager *manager, struct order *order, const struct identity *identity,
                  struct session **slot, session_done *done, void *context, struct error *error)
{
    const struct policy *policy = &manager->policy;
    char path[PATH_MAX] = PROFILER_FILE;
    AUTO_CLOSE int theirs = -1;

    if (policy->profile.sampler == SAMPLER_OFF)
        return fail(error, -EPERM, "the site's policy allows no profiles");
    if (check_room(identity->uid, error) < 0)
        return -EBUSY;
    TEXT_SET(order->node, manager->node);
    TEXT_FORMAT(order->store, "%s", policy->store);
    TEXT_FORMAT(order->environment, "%s", policy->profile.environment);
    order->sampler = policy->profile.sampler;
    order->exports = policy->profile.otlp[0];
    order->flush_s = fmax(POLLS_PER_STATUS * manager->poll_s, 1);
    prefix_path(PROFILER_FILE, path, sizeof(path));
    AUTO_CLOSE int program = open(path, O_PATH | O_CLOEXEC);
    AUTO_CLOSE int ours = program < 0 ? errno_code() : open_channel(order, identity, &theirs);
    struct session *session = ours < 0 ? NULL : malloc(sizeof(*session));

    if (!session)
        return fail(error, -EIO, "cannot start %s: %s", path, strerror(ours < 0 ? -ours : ENOMEM));
    *session = (struct session){.manager = manager,
                                .uid = identity->uid,
                                .wish = order->wish,
                                .socket = take_fd(&ours),
                                .asker = -1,
                                .slot = slot,
                                .done = done,
                                .context = context};
    LIST_INSERT_HEAD(&sessions, session, link);
    *slot = session;
    /* When the daemon ends, so does the socket, and the profiler still stores what it has. */
    struct child_spec spec = {.argv = (const char *[]){"prebench-profiler", "sample", NULL},
                              .program = program,
                              .input_fd = theirs,
                              .outlives = true};

    child_start(manager->event, &spec, &session->child, on_exit_of_child, session);
    sd_event_add_io(manager->event, &session->source, session->socket, EPOLLIN, on_readable, session);
    if (order->wish.occasion == OCCASION_ALWAYS)
        check_allowed(session);
    else
        timer_set(&session->deadline, manager->event, start_s + order->wish.seconds + finish_s, on_deadline,
                  session);
    return 0;
}

void session_stop(struct session *session)
{
    if (!session || session->stopping)
        return;
    session->stopping = true;
    shutdown(session->socket, SHUT_WR);
    timer_set(&session->deadline, session->manager->event, finish_s, on_deadline, session);
}

void session_abandon(struct session **slot)
{
    struct session *session = *slot;

    if (!session)
        return;
    session_stop(session);
    session->slot = NULL;
    session->done = NULL;
    *slot = NULL;
}

static int identity_of_peer(int socket, const struct ucred *peer, struct identity *identity)
{
    gid_t groups[GROUPS_MOST];
    socklen_t size = sizeof(groups);

    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        size = 0;
    return identity_set(identity, peer->uid, peer->gid, groups, size / sizeof(*groups));
}

/* Tells a profile of the whole run, if there is one, of another step. */
static bool join(uid_t uid, const struct sampling_wish *wish, pid_t stepd)
{
    struct session *session = NULL;
    char line[24];

    LIST_FOREACH (session, &sessions, link)
        if (session->uid == uid && session->wish.occasion == OCCASION_ALWAYS &&
            text_equal(session->wish.run, wish->run))
            break;
    TEXT_FORMAT(line, "%d\n", stepd);
    return session && send(session->socket, line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

/* The wish is the user's word. What is sampled is not: it is the sender's own step, and steps whose tasks are
 * the sender's user's. */
int session_receive(struct manager *manager, const struct ucred *peer, const json_t *message, int *socket,
                    struct error *error)
{
    CLEANUP(identity_free) struct identity identity = {0};
    struct order order = {.finds_steps = true};
    struct sampling_wish *wish = &order.wish;
    struct session *session = NULL;
    struct process stepd;

    if (fields_decode(sampling_wish_fields, message, wish, error) < 0)
        return -EBADMSG;
    if (peer->pid <= 0 || process_read(task_stepd(peer->pid), &stepd) < 0)
        return fail(error, -EPERM, "it is no task of a job");
    bool always = wish->occasion == OCCASION_ALWAYS;

    if (!(wish->time > 0) || (!always && !(wish->seconds > 0 && wish->seconds <= SAMPLING_MOST_S)))
        return fail(error, -EINVAL, "a profile takes up to %d seconds", SAMPLING_MOST_S);
    /* The node that decides starts its own. */
    if ((always && join(peer->uid, wish, (pid_t)stepd.id.pid)) ||
        job_find(manager, wish->job_id, wish->step_id < 0 ? STEP_BATCH : wish->step_id))
        return 0;
    if (always)
        order.roots[order.root_count++] = stepd.id;
    if (always || wish->step_id < 0)
        process_read_entry(peer->pid, "cgroup", order.cgroups, sizeof(order.cgroups));
    if (identity_of_peer(*socket, peer, &identity) < 0)
        return fail_memory(error);
    int r = session_start(manager, &order, &identity, &session, NULL, NULL, error);

    if (r < 0)
        return r;
    session->slot = NULL;
    session->asker = always ? -1 : take_fd(socket);
    return 0;
}
