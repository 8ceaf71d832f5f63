/* Calibration as the plugin sees it: once for each job on each node, before its first task there. */
#pragma once

#include "common/config/policy.h"
#include "common/model/calibration.h"

struct launch_calibration {
    const struct policy *policy;
    const char *node;
    struct calibrate_message asked;
    int64_t restart; /* a rerun on the same node is calibrated again */
    int turns;       /* from calibration_open_turns */
    bool first_task; /* of its step on this node; it decides who acts if `turns` is negative */
    const char *dirs[PROBED_DIRS_MAX]; /* to probe; NULL and "" are skipped */
    const char *hosts;                 /* the job's Slurm host list if it has several nodes, or NULL */
};

struct calibration_outcome {
    struct calibration_answer answer;
    char line[2048]; /* for the job's output */
};

/* As root, before the tasks are forked: opens the file in which tasks and steps agree on who calibrates.
 * Users cannot open it, so they cannot fill runtime_dir or hold up each other's jobs. Returns a descriptor,
 * which the caller owns and which is closed on exec, or a negative errno. */
int calibration_open_turns(const struct policy *policy, const char *node);

/* As the user, in every task's task_init. One task of the job calibrates, and gets true and an outcome; the
 * others wait for it, so as not to disturb it, and get false. Every wait has a deadline, and nothing fails.
 */
bool calibration_launch(const struct launch_calibration *request, struct calibration_outcome *outcome);
