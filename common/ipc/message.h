/* Messages between the plugin, the daemon and its helpers: one JSON object in one packet. */
#pragma once

#include <limits.h>
#include <sys/un.h>

#include "common/base/fields.h"
#include "common/model/step.h"
#include "common/slurm/names.h"

enum { MESSAGE_VERSION = 1, MESSAGE_MAX = 128 * 1024 };

/* Stamps the type, the version and the steady clock ("sent_s") on `message` and sends it. It never waits. */
int message_send(int socket, const char *type, json_t *message);
/* Returns -EPIPE at the end of the connection. */
int message_receive(int socket, json_t **message, struct error *error);

/* When it was sent, so that a daemon that reads it late still times the job right. Never later than now. */
double message_sent_s(const json_t *message);

int message_address(const struct policy *policy, const char *node, struct sockaddr_un *address,
                    struct error *error);
/* Returns a non-blocking socket connected to the node's daemon. It never waits. */
int message_connect(const struct policy *policy, const char *node, struct error *error);

/* "containers", from root, when a step with an image has ended on this node, has "identity", "step" (the
 * value of its containers' label) and "environment" (the variables that select Podman's storage). */
