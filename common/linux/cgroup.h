/* Cgroups, of version 1 or 2. They are only ever read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CGROUP_MOUNT "/sys/fs/cgroup"

/* A job's. */
struct cgroup {
    char members[1024]; /* the folder that holds all the processes to follow */
    char freezer[1024]; /* the file that shows whether Slurm has frozen them */
};

/* From a task's /proc/PID/cgroup and the mount point. With `step_only`, other steps' processes are left out.
 * Returns -ENOENT if Slurm does not track the job by cgroup. */
int cgroup_locate(const char *proc_cgroup, const char *mount, int64_t job_id, bool step_only,
                  struct cgroup *cgroup);

/* Calls `visit` for each process in the folder or below it. */
int cgroup_visit(const char *dir, void (*visit)(void *context, int64_t pid), void *context);
bool cgroup_is_frozen(const struct cgroup *cgroup);
bool cgroup_freezes_process(int64_t pid);

/* The least that `limit` gives for the process's cgroup and all above it, or INFINITY. NAN does not count. */
double cgroup_min_limit(const char *proc_cgroup, const char *mount, const char *controller,
                        double (*limit)(const char *dir, bool v2));
