/* The CPU time and the memory that cgroups allow, as the limits of a job, a container or a pod do. Every CPU
 * stays visible under a quota, so a program that starts a thread for each is throttled. */
#pragma once

#include "common/linux/cpus.h"

/* In CPUs, which may be a fraction; INFINITY without a quota. From /proc/self/cgroup and the cgroups' mount.
 */
double quota_from(const char *proc_cgroup, const char *mount);
double quota_cpus(void);

/* How many threads can run unthrottled; at least one. */
int quota_threads(double quota);

/* If the quota cannot keep all the CPUs busy, leaves as many as it can, on a core each. */
void quota_narrow(struct cpus *cpus, double quota);

/* How much memory this process can take before it meets a limit, or the node has no more. */
size_t headroom_from(double available_bytes, const char *proc_cgroup, const char *mount);
size_t headroom_bytes(void);
