/* Calibrates this node for its jobs. The program runs as the service account, outside the job, so that no
 * user can tamper with it and no job pays for its memory. One measurement runs at a time. */
#pragma once

#include <sys/queue.h>
#include <sys/socket.h>

#include "common/base/token_bucket.h"
#include "common/store/calibration_cache.h"
#include "watchdogd/loop/child.h"

struct manager;

/* Start from zeros, and set `program`. */
struct calibrator {
    struct manager *manager;
    int program;
    struct calibration_cache cache;
    struct measurement measurement;

    TAILQ_HEAD(, waiting_task) queue; /* the first is being measured, if any is */
    struct child *measuring;
    struct token_bucket repeats;

    /* The record is read and then rewritten, so one helper at a time does that. */
    struct child *filing;
    json_t *unfiled; /* calibrations, and null for the description alone */
    bool filing_failed;
};

void calibrator_start(struct calibrator *calibrator, struct manager *manager);
/* Files the node's description in the site's folder. Call it once the store has been made. */
void calibrator_describe_node(struct calibrator *calibrator);

/* Handles a "calibrate" message. It may take *socket, and may feed a job before it returns. */
int calibrator_receive(struct calibrator *calibrator, const struct ucred *peer, const json_t *message,
                       int *socket, struct error *error);

/* What is cached for the CPUs of a task's step. A task that finds this by itself tells the daemon nothing. */
bool calibrator_find(const struct calibrator *calibrator, pid_t task, struct calibration *found);

/* Lists all the site's nodes. In `done`, helper_reply gives "nodes": an array of objects with "node",
 * "class", "flags" and "slow". */
void calibrator_list_nodes(struct calibrator *calibrator, struct child **slot, child_done *done,
                           void *context);
