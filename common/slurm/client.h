/* Running Slurm's commands and waiting for them. The daemon, which cannot wait, starts them by itself. */
#pragma once

#include <stdint.h>

#include "common/base/spawn.h"
#include "common/base/wordlist.h"

struct slurm_job {
    int64_t id;
    char state[24];
    char reason[96];
    char partitions[256];
    double used_s;
    char comment[256];
};

struct slurm_jobs {
    size_t count;
    struct slurm_job *job; /* the caller frees it */
};

/* Runs a command as spawn_run does, without the variables that would change what it selects or prints. -EPERM
 * means that it ran and failed, and the message is then Slurm's own. */
int slurm_run(const char *const *argv, struct deadline *deadline, char **output, struct error *error);

/* `arguments` are sbatch's. -EPERM means that it ran and failed, which does not prove that there is no job.
 */
int slurm_submit(const struct wordlist *arguments, int64_t *id, struct error *error);

/* Those of the user's jobs, with commas between, that Slurm still knows; all of them if `ids` is NULL. */
int slurm_list(const char *ids, struct slurm_jobs *jobs, struct error *error);
int slurm_cancel(int64_t id, struct error *error);
/* The ids of the user's jobs that have not ended, one on each line. The caller frees *ids. */
int slurm_list_unfinished(struct deadline *deadline, char **ids, struct error *error);
/* Likewise for srun, without the variables of a job in which the caller may be. */
int slurm_run_step(const char *const *argv, struct deadline *deadline, char **output, struct error *error);
/* Runs `program`, with one argument, once on each of a job's nodes. The step is named after the program. */
int slurm_run_on_each_node(int64_t job_id, int64_t nodes, const char *program, const char *argument,
                           struct deadline *deadline, char **output, struct error *error);

bool slurm_has_ended(const struct slurm_job *job);
/* It waits for what its partition or QOS will never allow. */
bool slurm_will_not_start(const struct slurm_job *job, int64_t nodes);
/* Whether sbatch's message says only that the user has too many jobs at the moment. */
bool slurm_refusal_passes(const char *message, bool has_jobs);
