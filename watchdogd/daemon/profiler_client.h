/* The daemon's end of a profiler that samples one job on this node. */
#pragma once

#include <sys/socket.h>

#include "common/ipc/profiler_request.h"
#include "watchdogd/daemon/manager.h"

struct profiler_client;

/* Fills in what the node and its policy decide, and starts the profiler. `done` is called once, and never
 * from within this call; until then *slot holds the client. */
int profiler_client_start(struct manager *manager, struct profiler_request *request,
                          const struct identity *identity, struct profiler_client **slot, child_done *done,
                          void *context, struct error *error);
/* Has it store what it has, and end. One that takes long over that is killed. */
void profiler_client_stop(struct profiler_client *client);
/* The same, without a call when it has. */
void profiler_client_abandon(struct profiler_client **slot);

/* A "profile" message. It takes the socket, which it closes when a brief profile has been stored. */
int profiler_client_receive(struct manager *manager, const struct ucred *peer, const json_t *message,
                            int *socket, struct error *error);
