/* Alerts as people read them, in a mail or in Slack. `alert` is as the alert command gets it, and `digest` is
 * from bundle_gather, or NULL for that alert alone. The caller frees each result; it is NULL without memory.
 */
#pragma once

#include "watchdogd/alert/parcel.h"

/* A whole message with plain line ends. Nothing that a job's user chose, but its address, is in a header. */
char *letter_mail(const struct parcel *parcel, const char *from, const json_t *digest);
char *letter_slack(const json_t *alert, const json_t *digest);

/* A launch's kinds arrive from a process of the user's. This is `kind` if it is a plain word, or else
 * "other". */
const char *plain_kind(const char *kind);
