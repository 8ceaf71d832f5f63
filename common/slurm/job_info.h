/* Slurm's controller, through its commands: they outlast an upgrade, and can be killed on a deadline. */
#pragma once

#include "common/base/fields.h"
#include "common/config/policy.h"
#include "common/model/trial.h"
#include "watchdogd/loop/child.h"

enum { SEPARATOR_SIZE = 20, COMMENT_SIZE = 1024 };

/* What the controller knows of a job. Unlike the job's environment, its user cannot forge this. */
struct slurm_job_info {
    char label[32];  /* as users write it */
    char target[32]; /* what to name in a command: one task of an array, or a heterogeneous job's leader */
    char state[24];
    char cluster[64];
    char partition[SUBJECT_NAME_SIZE];
    char qos[SUBJECT_NAME_SIZE];
    char account[SUBJECT_NAME_SIZE];
    char comment[COMMENT_SIZE];
    int64_t restart;
    bool requeue_allowed;
    bool batch;
    bool heterogeneous;
    int64_t nodes; /* of all components, like `cpus` */
    int64_t cpus;
    struct booking booking;
    double used_s;  /* without suspended time; NAN if unknown */
    double left_s;  /* of its time limit; NAN if it has none */
    bool held_anew; /* by `scontrol hold`; requeuehold gives another reason */
    int64_t uid;
    char submitted[32]; /* a date, which a requeue renews */
};
extern const struct field job_info_fields[];

/* Starts squeue. `separator` gets the secret that parts its fields, which job_info_parse needs. */
void slurmctld_ask(sd_event *event, int64_t job_id, char separator[SEPARATOR_SIZE], struct child **slot,
                   child_done *done, void *context);

/* Returns -ENOENT if the controller has forgotten the job, and another error if it did not answer. */
int job_info_parse(struct child_result *result, int64_t job_id, const char *separator,
                   struct slurm_job_info *info);

/* Slurm uses a job id again: in time, and at once if the controller has lost its state. */
bool job_info_is_same_job(const struct slurm_job_info *earlier, const struct slurm_job_info *later);

/* Runs another of Slurm's commands. */
void slurmctld_run(sd_event *event, const char *const *argv, struct child **slot, child_done *done,
                   void *context);
