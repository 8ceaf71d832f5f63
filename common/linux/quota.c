/* The CPU time and the memory that cgroups allow, as the limits of a job, a container or a pod do. Every CPU
 * stays visible under a quota, so a program that starts a thread for each is throttled. */
#include <math.h>

#include "common/base/text.h"
#include "common/linux/cgroup.h"
#include "common/linux/node.h"
#include "common/linux/process.h"

/* No quota is "max" in version 2 and -1 in version 1. */
static double cpus_allowed(const char *dir, bool v2)
{
    char text[64];
    char *rest = NULL;
    double time = strtod(file_read_in(dir, v2 ? "cpu.max" : "cpu.cfs_quota_us", text, sizeof(text)), &rest);
    double period = strtod(v2 ? rest : file_read_in(dir, "cpu.cfs_period_us", text, sizeof(text)), NULL);

    return time > 0 && period > 0 ? time / period : INFINITY;
}

double quota_from(const char *proc_cgroup, const char *mount)
{
    return cgroup_min_limit(proc_cgroup, mount, "cpu", cpus_allowed);
}

double quota_cpus(void)
{
    char cgroups[4096];

    process_read_entry(PROCESS_SELF, "cgroup", cgroups, sizeof(cgroups));
    return quota_from(cgroups, CGROUP_MOUNT);
}

static double number_in(const char *dir, const char *name)
{
    char text[32];
    int64_t number = 0;

    return text_to_int(text_trim(file_read_in(dir, name, text, sizeof(text))), 0, INT64_MAX, &number) == 0
               ? (double)number
               : NAN;
}

static double memory_left(const char *dir, bool v2)
{
    return number_in(dir, v2 ? "memory.max" : "memory.limit_in_bytes") -
           number_in(dir, v2 ? "memory.current" : "memory.usage_in_bytes");
}

size_t headroom_from(double available_bytes, const char *proc_cgroup, const char *mount)
{
    double headroom = cgroup_min_limit(proc_cgroup, mount, "memory", memory_left);

    return (size_t)fmax(0, fmin(headroom, available_bytes > 0 ? available_bytes : (double)(SIZE_MAX / 2)));
}

size_t headroom_bytes(void)
{
    char cgroups[4096];

    process_read_entry(PROCESS_SELF, "cgroup", cgroups, sizeof(cgroups));
    return headroom_from(node_memory_bytes("MemAvailable:"), cgroups, CGROUP_MOUNT);
}

int quota_threads(double quota)
{
    return (int)fmax(1, fmin(floor(quota), CPUS_MAX));
}

void quota_narrow(struct cpus *cpus, double quota)
{
    struct cpus kept = {0};
    struct cpus threads;

    if (quota >= cpus_count(cpus))
        return;
    for (int left = quota_threads(quota); left && cpus_count(cpus); left--)
        cpus_add(&kept, cpus_take_core(SYSFS, cpus, &threads));
    *cpus = kept;
}
