/* Cgroups, of version 1 or 2, and their limits. They are only ever read. */
#pragma once

#include <stdint.h>

#include "common/linux/cpus.h"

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

/* The CPU quota, in CPUs, which may be a fraction; INFINITY without one. From /proc/self/cgroup and the
 * cgroups' mount. */
double quota_from(const char *proc_cgroup, const char *mount);
double quota_cpus(void);

/* How many threads can run unthrottled; at least one. */
int quota_threads(double quota);

/* If the quota cannot keep all the CPUs busy, leaves as many as it can, on a core each. */
void quota_narrow(struct cpus *cpus, double quota);

/* How much memory this process can take before it meets a limit, or the node has no more. */
size_t headroom_from(double available_bytes, const char *proc_cgroup, const char *mount);
size_t headroom_bytes(void);
