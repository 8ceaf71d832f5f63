/* Alerts in the forms in which they leave the node. */
#pragma once

#include "watchdogd/notify/queued_message.h"

/* The bytes to send for the message's alert, or for `digest` from mail_digest_gather unless that is NULL. A
 * mail is a whole message with plain line ends, in whose headers is nothing that a job's user chose but its
 * address. The caller frees the result; it is NULL without memory. */
char *format_message(const struct queued_message *queued, const char *from, const json_t *digest);

/* A launch's kinds arrive from a process of the user's. This is `kind` if it is a plain word, or else
 * "other". */
const char *plain_kind(const char *kind);
