#include "spank_prebench/calibration/rendezvous.h"

#include <inttypes.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"

enum { INVITATION_VERSION = 1, LOOK_AGAIN_US = 50000 };
static const double greeting_wait_s = 2;

struct greeting {
    char secret[SECRET_SIZE];
    char node[HOST_SIZE];
};

int stream_send(int socket, const void *data, size_t length)
{
    ssize_t sent = send(socket, data, length, MSG_NOSIGNAL);

    return sent == (ssize_t)length ? 0 : sent < 0 && errno != EAGAIN ? errno_code() : -ETIMEDOUT;
}

int stream_receive(int socket, void *data, size_t length)
{
    ssize_t got = recv(socket, data, length, MSG_WAITALL);

    return got == (ssize_t)length ? 0 : got >= 0 ? -EPIPE : errno == EAGAIN ? -ETIMEDOUT : errno_code();
}

static void tune(int socket, double deadline_s)
{
    struct timeval deadline = {.tv_sec = (time_t)deadline_s + 1};

    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &deadline, sizeof(deadline));
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &deadline, sizeof(deadline));
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static void name_file(struct rendezvous *rendezvous)
{
    TEXT_FORMAT(rendezvous->file, "%s/.prebench-network-%s", rendezvous->dir, rendezvous->step);
}

int rendezvous_open(struct rendezvous *rendezvous, struct error *error)
{
    struct route route;
    struct sockaddr *address = (struct sockaddr *)&route.source;
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];

    rendezvous->listener = -1;
    /* The node's own name shows the way that the job's programs would take, unless it stands for loopback. */
    if ((route_find(rendezvous->node, &route) < 0 || !route.local || text_equal(route.interface, "lo")) &&
        route_find(rendezvous->launch_host, &route) < 0)
        return fail(error, -EHOSTUNREACH, "cannot find an address of node %s", rendezvous->node);
    if (address->sa_family == AF_INET)
        ((struct sockaddr_in *)&route.source)->sin_port = 0;
    else
        ((struct sockaddr_in6 *)&route.source)->sin6_port = 0;
    rendezvous->listener = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (rendezvous->listener < 0 || bind(rendezvous->listener, address, route.source_size) < 0 ||
        listen(rendezvous->listener, SOMAXCONN) < 0 ||
        getsockname(rendezvous->listener, address, &route.source_size) < 0 ||
        getnameinfo(address, route.source_size, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return fail_errno(error, "cannot listen on %s", route.interface);
    TEXT_SET(rendezvous->interface, route.interface);
    TEXT_FORMAT(rendezvous->secret, "%016" PRIx64 "%016" PRIx64, random_bits(), random_bits());
    AUTO_JSON json_t *invitation = json_pack("{s:i, s:s, s:s, s:s}", "version", INVITATION_VERSION, "address",
                                             host, "port", port, "secret", rendezvous->secret);
    AUTO_CLOSE int dir = dir_open(AT_FDCWD, rendezvous->dir, false, error);

    name_file(rendezvous);
    return dir < 0 ? dir : file_save_json(dir, basename(rendezvous->file), invitation, FILE_DURABLE, error);
}

int rendezvous_admit(struct rendezvous *rendezvous, char node[HOST_SIZE], struct error *error)
{
    struct pollfd wait = {.fd = rendezvous->listener, .events = POLLIN};

    for (double until_s = clock_steady_s() + rendezvous->deadline_s; clock_steady_s() < until_s;) {
        AUTO_CLOSE int guest = poll(&wait, 1, LOOK_AGAIN_US / 1000) > 0
                                   ? accept4(rendezvous->listener, NULL, NULL, SOCK_CLOEXEC)
                                   : -1;
        struct greeting greeting;

        if (guest < 0)
            continue;
        tune(guest, greeting_wait_s);
        if (stream_receive(guest, &greeting, sizeof(greeting)) < 0 ||
            memcmp(greeting.secret, rendezvous->secret, SECRET_SIZE) != 0)
            continue;
        tune(guest, rendezvous->deadline_s);
        text_set_bytes(node, HOST_SIZE, greeting.node, strnlen(greeting.node, HOST_SIZE));
        return take_fd(&guest);
    }
    return fail(error, -ETIMEDOUT,
                "no other node called within %s; all must see the folder %s, and reach this node over %s",
                DURATION(rendezvous->deadline_s), rendezvous->dir, rendezvous->interface);
}

void rendezvous_close(struct rendezvous *rendezvous)
{
    close_fd(&rendezvous->listener);
    if (rendezvous->file[0])
        unlink(rendezvous->file);
}

/* Another user's file of that name would send us anywhere. */
static json_t *read_invitation(const struct rendezvous *rendezvous)
{
    /* Opening the folder makes NFS look again, instead of remembering that the file was missing. */
    AUTO_CLOSE int dir = dir_open(AT_FDCWD, rendezvous->dir, false, NULL);
    struct stat status;
    AUTO_CLOSE int fd =
        dir < 0 ? dir : file_open_regular(dir, basename(rendezvous->file), O_RDONLY | O_NOFOLLOW, &status);

    return fd >= 0 && status.st_uid == geteuid() ? json_loadfd(fd, 0, NULL) : NULL;
}

int rendezvous_join(struct rendezvous *rendezvous, struct error *error)
{
    const struct addrinfo numeric = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    double until_s = clock_steady_s() + rendezvous->deadline_s;
    AUTO_JSON json_t *invitation = NULL;
    struct greeting greeting = {.node = ""};
    struct addrinfo *host = NULL;

    name_file(rendezvous);
    while (!(invitation = read_invitation(rendezvous))) {
        if (clock_steady_s() > until_s)
            return fail(error, -ETIMEDOUT,
                        "%s did not appear on node %s within %s; all nodes must share that folder",
                        rendezvous->file, rendezvous->node, DURATION(rendezvous->deadline_s));
        usleep(LOOK_AGAIN_US);
    }
    const char *address = json_text_at(invitation, "address");

    if (getaddrinfo(address, json_text_at(invitation, "port"), &numeric, &host) != 0)
        return fail(error, -EBADMSG, "%s is damaged", rendezvous->file);
    AUTO_CLOSE int fd = socket(host->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    tune(fd, rendezvous->deadline_s);
    TEXT_SET(greeting.secret, json_text_at(invitation, "secret"));
    TEXT_SET(greeting.node, rendezvous->node);
    int r = fd < 0 || connect(fd, host->ai_addr, host->ai_addrlen) < 0
                ? errno_code()
                : stream_send(fd, &greeting, sizeof(greeting));

    freeaddrinfo(host);
    if (r < 0)
        return fail(error, r, "node %s cannot reach the first node at %s: %s", rendezvous->node, address,
                    strerror(-r));
    return take_fd(&fd);
}
