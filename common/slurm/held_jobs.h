/* The jobs that prebench has put on hold and not released. Slurm is asked, since the node that held a job may
 * have died, and then only the job's AdminComment says so. */
#pragma once

#include "common/base/fields.h"
#include "common/slurm/admin_comment.h"

struct held_job {
    char job[32]; /* as users write it: 17, 17_3, 17+1 */
    char user[65];
    char reason[96];                                     /* Slurm's */
    char comment[sizeof(MEMBER_(struct comment, text))]; /* prebench's part of the AdminComment */
};
extern const struct field held_job_fields[];

/* The caller's jobs, or all users' for root. If `job` is given, only that job, or the tasks of that array.
 * Returns their number. The caller frees *jobs. */
int held_jobs_list(const char *job, struct held_job **jobs, struct error *error);
