/* The daemon's end of a profiler that samples one job on this node. */
#pragma once

#include <sys/socket.h>

#include "common/ipc/profiler_request.h"
#include "watchdogd/daemon/manager.h"

struct session;
/* `failure` is NULL if the profile was stored. */
typedef void session_done(void *context, const char *failure);

/* Fills in what the node and its policy decide, and starts the profiler. `done` is called once, and never
 * from within this call; until then *slot holds the session. */
int session_start(struct manager *manager, struct order *order, const struct identity *identity,
                  struct session **slot, session_done *done, void *context, struct error *error);
/* Has it store what it has, and end. One that takes long over that is killed. */
void session_stop(struct session *session);
/* The same, without a call when it has. */
void session_abandon(struct session **slot);

/* A "profile" message. It takes the socket, which it closes when a brief profile has been stored. */
int session_receive(struct manager *manager, const struct ucred *peer, const json_t *message, int *socket,
                    struct error *error);
