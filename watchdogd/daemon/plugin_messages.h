/* The plugin's messages: who may send which, and which job each is about. */
#pragma once

#include <sys/socket.h>

#include "watchdogd/daemon/manager.h"

/* Root, or the daemon's own user on a cluster that runs without root. */
bool plugin_messages_trusts(const struct ucred *peer);

/* Takes *socket if the sender is to get a reply. */
int plugin_messages_receive(struct manager *manager, const struct ucred *peer, const json_t *message,
                            int *socket, struct error *error);

/* For a job that is being forgotten: keeps what spares the controller a question about its later steps. */
void plugin_messages_forget(const struct job *job);
