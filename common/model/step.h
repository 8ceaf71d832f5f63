/* What the plugin tells the daemon of a step. */
#pragma once

#include <limits.h>

#include "common/base/fields.h"
#include "common/config/policy.h"
#include "common/linux/cpus.h"
#include "common/linux/process.h"
#include "common/model/fingerprint.h"
#include "common/model/inputs.h"
#include "common/model/notice.h"
#include "common/slurm/job_info.h"

/* Slurm's number for the batch script, in every release. */
#define STEP_BATCH INT64_C(0xfffffffb)

/* A job that ends within this time, and within half a poll, is recorded without the controller. */
enum { SHORT_JOB_S = 5 };

/* "start", from root: a step begins on this node. "identity" and "options" come with it. */
struct step_start {
    int64_t job_id;
    int64_t step_id;
    bool under_batch;   /* the job's environment says that its batch script is watched */
    bool on_other_node; /* than the step's first */
    int64_t nodes;
    int64_t cpus;
    char array_task[32];      /* such as 17_3, for the batch script of an array's task */
    char cgroups[2048];       /* a task's /proc/PID/cgroup */
    char mark[RUN_MARK_SIZE]; /* a watched script's RUN_VARIABLE, or empty */
    struct subject subject;
};
extern const struct field step_start_fields[];

/* The CPUs that a job has on one node, as its launch saw them. */
struct allocation {
    char cpus[CPUS_TEXT_SIZE]; /* a list such as 0-3,8; empty if unknown */
    int64_t asked;             /* how many of them the job asked for; 0 if it did not say */
    bool siblings_known;       /* the user chose to use sibling threads, or has been told of them */
};
extern const struct field allocation_fields[];

/* What the node can tell of a job. It stands in for the controller's answer in the record of a short job, and
 * decides nothing else. */
struct outline {
    bool known; /* the controller would give the record the same */
    char cluster[64];
    int64_t cpus; /* of a batch job, like `booking` */
    struct booking booking;
};

/* "claim", from the user: nothing in it is trusted, and its paths are opened only with that user's identity.
 */
struct claim {
    int64_t job_id;
    int64_t step_id;
    bool rerun; /* the sender waits for a "note" that says why */
    bool scrontab;
    char user[SUBJECT_NAME_SIZE]; /* as Slurm names the user; no section is chosen by it */
    char job_name[128];
    char program[64];
    char rule[RULE_SIZE];       /* of the workflow that has submitted the job, or empty */
    char fingerprint[20];       /* of the script and its arguments, or of that rule */
    char command[COMMAND_SIZE]; /* from inputs_describe_command */
    char directory[PATH_MAX];
    char output[PATH_MAX]; /* empty unless a regular file */
    char errors[PATH_MAX];
    int64_t output_from; /* what the file held before this attempt */
    int64_t errors_from;
    double signal_lead_s; /* how long before the time limit the signal of `sbatch --signal` can come */
    struct allocation allocation;
    struct outline outline;
    struct notices notices; /* what the launch found; the user has been told */
    bool refused;           /* for one of the notices; nothing of the step will run */
    /* Features that a batch job declared and this node lacks. The sender waits up to a minute to be requeued,
     * and refuses the job as soon as it gets a "note" or the connection closes. */
    char missing[ISA_LIST_SIZE];
    bool leaves; /* the node is slow; the sender waits in the same way, and then starts the job */
    char image[IMAGE_SIZE];
    double startup_s; /* spent on that image just now */
    double load_s;    /* the part of that for which it was being loaded */
};
extern const struct field claim_fields[];

/* "task", from root, when the first of several tasks has left; "end" when all on this node have. */
struct step_exit {
    int64_t job_id;
    int64_t step_id;
    int64_t task;
    int64_t status; /* as from wait; for "end", the first that is not zero */
};
extern const struct field step_exit_fields[];
