/* What every part of the daemon needs in order to start a helper or a command of Slurm's. */
#pragma once

#include "common/config/policy.h"
#include "common/slurm/command.h"
#include "common/slurm/job_info.h"
#include "watchdogd/loop/child.h"

struct loop {
    sd_event *event;
    const struct policy *policy;
    int helper; /* the program, opened once so that an upgrade cannot change it under us */
    struct identity service;
    int state_dir; /* locked while the daemon runs */
};

/* Runs prebench-helper with `request`, which it frees, and the store's path. */
void helper_request(const struct loop *loop, const struct identity *identity, const char *name,
                    json_t *request, double timeout_s, struct child **slot, child_done *done, void *context);
/* The helper's reply, or NULL. If the request failed, `result` then says so. */
json_t *helper_reply(struct child_result *result);

/* Has a child write a file and its folder to the disk, since fsync can block for seconds. */
void flush_file(const struct loop *loop, int dir, const char *name, struct child **slot, child_done *done,
                void *context);

#define ARGUMENTS(...) ((const char *[]){__VA_ARGS__})

/* Without an `identity`, the command runs as the daemon's user. */
void slurm_child_start(sd_event *event, enum slurm_command command, const char *const *arguments,
                       const struct identity *identity, struct child **slot, child_done *done, void *context);
/* For job_info_parse, which needs the same `separator`. */
void slurm_child_query(sd_event *event, int64_t job_id, char separator[SEPARATOR_SIZE], struct child **slot,
                       child_done *done, void *context);
