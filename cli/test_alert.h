/* A made-up alert, sent at once by the program and with the account that send real ones. */
#pragma once

#include "cli/cli.h"
#include "watchdogd/notify/queued_message.h"

/* Returns 1 if it was accepted, and 0 if the policy does not have that channel. */
int test_alert_send(const struct invocation *invocation, enum channel channel, const char *address,
                    struct error *error);
