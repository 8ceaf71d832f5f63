/* The daemon's socket. Anybody can connect, so each connection gets one message and a short time to send it.
 */
#pragma once

#include <sys/un.h>

#include "watchdogd/daemon/manager.h"

struct connection;

/* Start from zeros. */
struct listener {
    struct manager *manager;
    struct sockaddr_un address;
    int socket;
    sd_event_source *source;
    LIST_HEAD(, connection) connections;
};

int listener_start(struct listener *listener, struct manager *manager, struct error *error);
void listener_stop(struct listener *listener);
