/* What squeue says of one job. */
#pragma once

#include "common/base/fields.h"

enum { SEPARATOR_SIZE = 20, FORMAT_SIZE = 1024, COMMENT_SIZE = 1024, SLURM_NAME_SIZE = 65 };

enum sharing { SHARING_UNKNOWN, SHARING_SHARED, SHARING_EXCLUSIVE };
extern const char *const sharing_names[];

/* As sbatch takes it, such as 4G. The controller's default does not count. */
struct memory_request {
    char per_node[16];
    char per_cpu[16];
};

bool is_memory_size(const char *text);

/* What a job asked Slurm for, so that advice can ask for the same again. An empty name or a zero is not
 * known. Baselines take no notice of it. */
struct booking {
    char partition[64];
    char constraint[128];
    enum sharing sharing;
    int64_t tasks;
    int64_t cpus_per_task;
    struct memory_request memory;
    double cpu_quota; /* of a container or a pod, in CPUs */
};
extern const struct field booking_fields[];

/* What the controller knows of a job. Unlike the job's environment, its user cannot forge this. */
struct slurm_job_info {
    char label[32];  /* as users write it */
    char target[32]; /* what to name in a command: one task of an array, or a heterogeneous job's leader */
    char state[24];
    char cluster[64];
    char partition[SLURM_NAME_SIZE];
    char qos[SLURM_NAME_SIZE];
    char account[SLURM_NAME_SIZE];
    char comment[COMMENT_SIZE]; /* from our part on, if it has one */
    int64_t restart;
    bool requeue_allowed;
    bool batch;
    bool heterogeneous;
    bool on_sibling; /* it was submitted to another cluster of a federation */
    int64_t nodes;   /* of all components, like `cpus` */
    int64_t cpus;
    struct booking booking;
    double used_s;     /* without suspended time; NAN if unknown */
    double left_s;     /* of its time limit; NAN if it has none */
    bool held_by_hand; /* by `scontrol hold`; requeuehold gives another reason */
    int64_t uid;
    char submitted[32]; /* a date, which a requeue renews */
};
extern const struct field job_info_fields[];

/* The variable for SLURM_QUERY_JOB. If `separator` is empty, it gets the secret that parts the fields of the
 * answer. */
void job_info_format(char separator[SEPARATOR_SIZE], char format[FORMAT_SIZE]);
/* Overwrites `output`. *comment, if given, points into it, at the whole AdminComment. Returns -ENOENT if the
 * controller has forgotten the job. */
int job_info_parse(char *output, int64_t job_id, const char *separator, struct slurm_job_info *info,
                   const char **comment, struct error *error);

/* Slurm uses a job id again: in time, and at once if the controller has lost its state. */
bool job_info_is_same_job(const struct slurm_job_info *earlier, const struct slurm_job_info *later);
