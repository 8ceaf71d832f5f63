/* Calibrates this node for its jobs. The program runs as the service account, outside the job, so that no
 * user can tamper with it and no job pays for its memory. One measurement runs at a time. */
#pragma once

#include <sys/socket.h>

#include "common/model/calibration.h"
#include "watchdogd/loop/child.h"

struct manager;
struct calibrator;

/* Call it once the manager has its loop and its service identity. The manager must outlive the calibrator. */
int calibrator_create(struct manager *manager, struct calibrator **calibrator, struct error *error);
/* NULL is fine. Tasks that are waiting then start uncalibrated. */
void calibrator_free(struct calibrator *calibrator);

/* Files the node's description in the site's folder. Call it once the store has been made. */
void calibrator_describe_node(struct calibrator *calibrator);

/* Handles a "calibrate" message. It may take *socket, and may call the hooks before it returns. */
int calibrator_receive(struct calibrator *calibrator, const struct ucred *peer, const json_t *message,
                       int *socket, struct error *error);

/* What is cached for the CPUs of a task's step. A task that finds this by itself tells the daemon nothing. */
bool calibrator_find(const struct calibrator *calibrator, pid_t task, struct calibration *found);

/* Lists all the site's nodes. In `done`, helper_reply gives "nodes": an array of objects with "node",
 * "class", "flags" and "slow". */
void calibrator_list_nodes(struct calibrator *calibrator, struct child **slot, child_done *done,
                           void *context);
