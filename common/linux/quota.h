/* The CPU time that a cgroup allows, as a container's or a pod's limit does. Every CPU stays visible under
 * it, so a program that starts a thread for each is throttled. */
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
