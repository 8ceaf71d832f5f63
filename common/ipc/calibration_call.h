/* Running prebench-calibrate and waiting for it. The daemon, which cannot wait, starts it by itself.
 *
 * Each command takes a calibration_request, and answers "error" and "errno" or else:
 *   measure  a measurement
 *   record   nothing; it files this node's description, and "calibration" if given, in the site's folder
 *   nodes    "nodes": each with "node", "class", "flags" and "slow"
 *   folders  "folders": the outcome for each path in "folders"
 *   routes   "warning", empty unless the Slurm host list "hosts" is reached past a faster fabric */
#pragma once

#include "common/base/identity.h"
#include "common/model/calibration.h"

#define CALIBRATE_FILE "libexec/prebench/prebench-calibrate"

/* The program ends itself after these. */
enum { MEASURE_DEADLINE_S = 5, PROBE_DEADLINE_S = 2, STORE_DEADLINE_S = 20 };
/* The longest that the daemon keeps a task waiting for its turn. */
enum { CALIBRATION_QUEUE_S = 3 };

/* Frees `request`. `identity` is NULL for the caller's own. The caller owns *reply. */
int calibration_call(const char *command, json_t *request, const struct identity *identity, double timeout_s,
                     json_t **reply, struct error *error);

int calibration_measure(const struct calibration_request *request, struct measurement *measurement,
                        struct error *error);
