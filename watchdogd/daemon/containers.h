/* Ends a step's containers when the step has ended, on any of the job's nodes. */
#pragma once

#include "watchdogd/daemon/manager.h"

/* Takes a "containers" message from root, and starts a confined helper in its turn. */
int containers_receive(struct manager *manager, const json_t *message, struct error *error);
/* For "abandoned" of a follower's answer to a poll of a job that has ended. That may be NULL. */
void containers_clean_up(struct manager *manager, const struct identity *identity, json_t *abandoned);
