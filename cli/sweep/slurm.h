/* Slurm's commands, as a sweep's user would run them. */
#pragma once

#include <stdint.h>

#include "common/base/wordlist.h"

enum { TAG_SIZE = 64 };

struct slurm_job {
    int64_t id;
    char state[24];
    char reason[96];
    double used_s;
    char comment[256]; /* which holds its tag */
};

struct slurm_jobs {
    size_t count;
    struct slurm_job *job; /* the caller frees it */
};

/* Ends sbatch's arguments: the job's tag, FOLDER/trial-NUMBER.out for its output, and what it runs. */
void slurm_add_job(struct wordlist *arguments, const char *tag, const char *folder, size_t number,
                   char *const *command);

/* `arguments` are sbatch's. -EPERM means that it ran and failed, which does not prove that there is no job.
 */
int slurm_submit(const struct wordlist *arguments, int64_t *id, struct error *error);

/* Those of the jobs, with commas between, that Slurm still knows; all of the user's if `ids` is NULL. */
int slurm_list(const char *ids, struct slurm_jobs *jobs, struct error *error);
int slurm_cancel(int64_t id, struct error *error);

bool slurm_has_ended(const struct slurm_job *job);
/* It waits for what its partition or QOS will never allow. */
bool slurm_will_not_start(const struct slurm_job *job);
