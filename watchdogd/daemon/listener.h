/* The daemon's two sockets. Anybody can connect to the public one, so each connection gets one message and a
 * short time to send it, and all of them together only what time the jobs can spare. */
#pragma once

#include <sys/un.h>

#include "watchdogd/daemon/manager.h"

struct connection;

struct entrance {
    struct sockaddr_un address;
    int socket;
    sd_event_source *source;
    struct timer rest; /* runs while nobody is let in */
};

/* Start from zeros. */
struct listener {
    struct manager *manager;
    struct entrance public, private;
    double busy_until_s; /* when the time spent on the public socket will have been made up for */
    LIST_HEAD(, connection) connections;
};

int listener_start(struct listener *listener, struct manager *manager, struct error *error);
/* Removes the sockets' names. The loop must not run again. */
void listener_stop(struct listener *listener);
