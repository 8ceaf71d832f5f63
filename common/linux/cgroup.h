/* A job's cgroup, under v1 or v2. It is only ever read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cgroup {
    char members[1024]; /* the folder that holds all the processes to follow */
    char freezer[1024]; /* the file that shows whether Slurm has frozen them */
};

/* From a task's /proc/PID/cgroup and the mount point. With `step_only`, other steps' processes are left out.
 * Returns -ENOENT if Slurm does not track the job by cgroup. */
int cgroup_locate(const char *proc_cgroup, const char *mount, int64_t job_id, bool step_only,
                  struct cgroup *cgroup);

/* Calls `visit` for each process in the folder or below it. */
int cgroup_visit(const char *folder, void (*visit)(void *context, int64_t pid), void *context);
bool cgroup_is_frozen(const struct cgroup *cgroup);
