/* The daemon's private socket. Anybody can fill the queue of the public one, so all that a verdict depends on
 * comes through this one, which only root and the daemon's own user can reach. */
#pragma once

#include "common/ipc/message.h"
#include "common/store/off_switch.h"

int root_socket_address(const struct policy *policy, const char *node, struct sockaddr_un *address,
                        struct error *error);
/* As message_connect, to which it falls back. */
int root_socket_connect(const struct policy *policy, const char *node, struct error *error);

/* For root: a connection that from here on counts as that user's, and may wait as long as it likes to send
 * its one message. It outlasts the caller's dropping root. */
int root_socket_reserve(const struct policy *policy, const char *node, uid_t uid);

/* For the plugin: reads the node's copy of the off switch, having given the daemon up to a second to renew
 * one that is not fresh. Returns whether this switch or the policy's is off. */
bool off_switch_consult(const struct policy *policy, const char *node, struct off_switch *state);
