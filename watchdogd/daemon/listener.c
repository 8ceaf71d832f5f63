#include "watchdogd/daemon/listener.h"

#include <string.h>

#include "common/file.h"
#include "common/message.h"
#include "common/text.h"
#include "watchdogd/daemon/log.h"
#include "watchdogd/daemon/registry.h"

enum { CONNECTIONS_PER_USER = 64 };
static const double patience_s = 10;

/* A step's "start" is sent before its "claim" and its "end", each on a connection of its own. Root's messages
 * come first of all, in the order of their arrival, so they are also read before a timer finds the step gone.
 */
enum { PRIORITY_TRUSTED = -10, PRIORITY_ACCEPT = -5 };

struct connection {
    LIST_ENTRY(connection) link;
    struct listener *listener;
    int socket;
    struct ucred peer;
    sd_event_source *source;
    struct timer deadline;
};

static void connection_free(void *context)
{
    struct connection *connection = context;

    LIST_REMOVE(connection, link);
    sd_event_source_unref(connection->source);
    timer_stop(&connection->deadline);
    close_fd(&connection->socket);
    free(connection);
}

static int on_message(sd_event_source *source, int fd, uint32_t events, void *context)
{
    struct connection *connection = context;
    AUTO_JSON json_t *message = NULL;
    struct error error;
    int r = message_receive(fd, &message, &error);

    if (r == -EAGAIN)
        return 0;
    connection->source = sd_event_source_unref(source);
    if (r == 0)
        r = registry_receive(connection->listener->manager, &connection->peer, message, &connection->socket,
                             &error);
    /* Users could fill the log. */
    if (r < 0 && r != -EPIPE && registry_trusts(&connection->peer))
        log_write(LOG_WARNING, "refused a message from process %d: %s", connection->peer.pid, error.text);
    connection_free(connection);
    return 0;
}

static bool has_too_many(const struct listener *listener, uid_t uid)
{
    const struct connection *connection = NULL;
    int count = 0;

    LIST_FOREACH (connection, &listener->connections, link)
        count += connection->peer.uid == uid;
    return count >= CONNECTIONS_PER_USER;
}

static int on_connect(sd_event_source *source, int fd, uint32_t events, void *context)
{
    struct listener *listener = context;
    AUTO_CLOSE int accepted = accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct ucred peer;
    socklen_t size = sizeof(peer);

    if (accepted < 0 || getsockopt(accepted, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
        (!registry_trusts(&peer) && has_too_many(listener, peer.uid)))
        return 0;
    struct connection *connection = malloc(sizeof(*connection));
    sd_event *event = listener->manager->event;

    if (!connection)
        return 0;
    *connection = (struct connection){.listener = listener, .socket = take_fd(&accepted), .peer = peer};
    LIST_INSERT_HEAD(&listener->connections, connection, link);
    if (sd_event_add_io(event, &connection->source, connection->socket, EPOLLIN, on_message, connection) <
        0) {
        connection_free(connection);
        return 0;
    }
    sd_event_source_set_priority(connection->source,
                                 registry_trusts(&peer) ? PRIORITY_TRUSTED : PRIORITY_ACCEPT - 1);
    /* A user who keeps connecting takes turns with the timers, instead of going before them. */
    sd_event_source_set_priority(source, registry_trusts(&peer) ? PRIORITY_ACCEPT : SD_EVENT_PRIORITY_NORMAL);
    timer_set(&connection->deadline, event, patience_s, connection_free, connection);
    return 0;
}

int listener_start(struct listener *listener, struct manager *manager, struct error *error)
{
    struct sockaddr_un address;
    char folder[sizeof(address.sun_path)];
    int r = message_address(&manager->policy, manager->node, &address, error);

    if (r < 0 ||
        (r = policy_expand(manager->policy.runtime_dir, manager->node, folder, sizeof(folder), error)) < 0 ||
        (r = folder_make(folder, 0755, error)) < 0)
        return r;
    AUTO_CLOSE int other = message_connect(&manager->policy, manager->node, NULL);

    if (other >= 0)
        return fail(error, -EADDRINUSE, "another daemon answers at %s", address.sun_path);
    unlink(address.sun_path);
    *listener = (struct listener){.manager = manager, .address = address};
    listener->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener->socket < 0 || bind(listener->socket, (struct sockaddr *)&address, sizeof(address)) < 0 ||
        chmod(address.sun_path, 0666) < 0 || listen(listener->socket, SOMAXCONN) < 0)
        return fail_errno(error, "cannot listen at %s", address.sun_path);
    r = sd_event_add_io(manager->event, &listener->source, listener->socket, EPOLLIN, on_connect, listener);
    return r < 0 ? fail(error, r, "cannot listen at %s: %s", address.sun_path, strerror(-r)) : 0;
}

void listener_stop(struct listener *listener)
{
    if (!listener->manager)
        return;
    for (struct connection *at = LIST_FIRST(&listener->connections), *next = NULL; at; at = next) {
        next = LIST_NEXT(at, link);
        connection_free(at);
    }
    sd_event_source_unref(listener->source);
    close_fd(&listener->socket);
    unlink(listener->address.sun_path);
}
