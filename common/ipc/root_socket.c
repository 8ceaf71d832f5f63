#include "common/ipc/root_socket.h"

#include <string.h>
#include <sys/socket.h>

#include "common/base/text.h"
#include "common/ipc/message.h"
#include <poll.h>

int root_socket_address(const struct policy *policy, const char *node, struct sockaddr_un *address,
                        struct error *error)
{
    int r = message_address(policy, node, address, error);

    if (r < 0)
        return r;
    /* It is no longer than the public one's name, so it fits. */
    *strrchr(address->sun_path, '/') = '\0';
    TEXT_APPEND(address->sun_path, "/root");
    return 0;
}

int root_socket_connect(const struct policy *policy, const char *node, struct error *error)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address;

    if (fd < 0 || root_socket_address(policy, node, &address, NULL) < 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        return message_connect(policy, node, error);
    return take_fd(&fd);
}

int root_socket_reserve(const struct policy *policy, const char *node, uid_t uid)
{
    AUTO_JSON json_t *message = json_pack("{s:I}", "uid", (json_int_t)uid);
    AUTO_CLOSE int fd = root_socket_connect(policy, node, NULL);
    int r = fd < 0 ? fd : message_send(fd, "reserve", message);

    return r < 0 ? r : take_fd(&fd);
}

bool off_switch_consult(const struct policy *policy, const char *node, struct off_switch *state)
{
    enum { RENEWAL_WAIT_MS = 1000 };

    if (off_switch_load_copy(policy, node, state) || policy->switched_off)
        return state->off || policy->switched_off;
    AUTO_CLOSE int daemon = root_socket_connect(policy, node, NULL);
    AUTO_JSON json_t *request = json_object();

    /* The daemon answers by closing the connection. */
    if (daemon >= 0 && message_send(daemon, "switch", request) == 0 &&
        poll(&(struct pollfd){.fd = daemon, .events = POLLIN}, 1, RENEWAL_WAIT_MS) > 0)
        off_switch_load_copy(policy, node, state);
    return state->off;
}
