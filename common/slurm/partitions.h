/* What the controller would do with a job that has not been submitted. */
#pragma once

#include <stdint.h>

#include "common/base/spawn.h"
#include "common/base/wordlist.h"

struct partition {
    bool up;
    double max_time_s;            /* INFINITY if it has no limit */
    int64_t min_nodes, max_nodes; /* of one job; nodes that are down or drained count too */
};

/* The caller frees *list, which is for partition_find. */
int partitions_list(struct deadline *deadline, char **list, struct error *error);
/* An empty name stands for the default partition. Returns false if there is no such partition. */
bool partition_find(const char *list, const char *name, struct partition *partition);

/* How long a job with these options of sbatch would wait, as `sbatch --test-only` says. NAN if Slurm would
 * refuse it, or has not answered. The plugin in that sbatch finds TRIAL_SUBMISSION_VARIABLE set. */
double submission_wait_s(const struct wordlist *options, struct deadline *deadline);
#define TRIAL_SUBMISSION_VARIABLE "PREBENCH_TEST_ONLY"
