/* The daemon's state. It has one owner, the loop, and nothing in it blocks. */
#pragma once

#include <sys/queue.h>

#include "common/config/policy.h"
#include "watchdogd/daemon/action_gate.h"
#include "watchdogd/daemon/calibrator.h"
#include "watchdogd/daemon/metrics.h"
#include "watchdogd/loop/child.h"
#include "watchdogd/loop/timer.h"
#include "watchdogd/notify/outbox.h"

struct job;

struct spool {
    int dir;
    struct timer retry;
    struct child *filing;
    char current[256]; /* the file being filed, or the last one tried in this round */
    uid_t current_uid;
    uid_t failed_uid;
};

struct manager {
    sd_event *event;
    const char *config; /* the policy's file as the command line gave it, or NULL */
    struct policy policy;
    bool policy_stale; /* the last reload was refused */
    double poll_s;     /* that of [defaults], which paces what belongs to no job */
    char node[SUBJECT_NAME_SIZE];
    char node_class[192];
    char features[ISA_LIST_SIZE];
    char boot_id[40];
    int helper; /* the program, opened once so that an upgrade cannot change it under us */
    struct identity service;
    int lock;
    int runs_dir;
    struct spool spool;
    int outbox_dir;
    struct outbox *outbox;
    struct action_gate gate;
    struct metrics metrics;
    sd_event_source *tending;
    struct calibrator *calibrator;
    LIST_HEAD(, job) jobs;
    size_t job_count;
    double requeues_lately; /* falls by node_requeues_per_hour each hour */
    double requeues_stamp_s;
};

/* Takes over the state folder, and the jobs in it. `manager->policy` and `manager->node` must be set, and the
 * rest zero. Call manager_stop after a failure too. */
int manager_start(struct manager *manager, struct error *error);
void manager_stop(struct manager *manager);

/* The policy's file, or NULL if there is none. */
const char *manager_config(const struct manager *manager);
/* Reads the policy again and applies it to running jobs too. After a failure the old one stays in force. */
int manager_reload(struct manager *manager, struct error *error);

/* Runs prebench-helper with `request`, which it frees, and the store's path. */
void helper_request(struct manager *manager, const struct identity *identity, const char *filing,
                    json_t *request, double timeout_s, struct child **slot, child_done *done, void *context);
/* The helper's reply, or NULL. If the errand failed, `result` then says so. */
json_t *helper_reply(struct child_result *result);

bool manager_at_requeue_limit(struct manager *manager);
void manager_count_requeue(struct manager *manager);

static inline void slurmctld_run(sd_event *event, const char *const *argv, struct child **slot,
                                 child_done *done, void *context)
{
    child_start(event, &(struct child_spec){.argv = argv, .timeout_s = 30}, slot, done, context);
}
