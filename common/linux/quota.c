#include "common/linux/quota.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/linux/cpu_kin.h"

static char *read_in(const char *folder, const char *name, char text[64])
{
    char path[PATH_MAX];

    TEXT_FORMAT(path, "%s/%s", folder, name);
    file_read_start(path, text, 64);
    return text;
}

/* No quota is "max" in version 2 and -1 in version 1. */
static double quota_of(const char *folder, bool unified)
{
    char text[64];
    char *rest = NULL;
    double time = strtod(read_in(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", text), &rest);
    double period = strtod(unified ? rest : read_in(folder, "cpu.cfs_period_us", text), NULL);

    return time > 0 && period > 0 ? time / period : INFINITY;
}

/* Any level may have the quota. Without a cgroup namespace, a container sees its own cgroup at the mount
 * point, under a path that does not exist there. */
static double min_above(const char *mount, const char *controller, const char *path)
{
    size_t root = strlen(mount) + strlen(controller);
    char folder[PATH_MAX];
    double min = INFINITY;

    if (!TEXT_FORMAT(folder, "%s%s%s/", mount, controller, path))
        return min;
    for (char *slash = NULL; (slash = strrchr(folder + root, '/'));) {
        *slash = '\0';
        min = fmin(min, quota_of(folder, !controller[0]));
    }
    return min;
}

double quota_from(const char *proc_cgroup, const char *mount)
{
    AUTO_FREE char *copy = strdup(proc_cgroup);
    double min = INFINITY;

    for (char *rest = copy, *line = NULL; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");

        for (const char *name = NULL; line && (name = strsep(&controllers, ","));)
            if (!name[0] || text_equal(name, "cpu"))
                min = fmin(min, min_above(mount, name[0] ? "/cpu" : "", line));
    }
    return min;
}

double quota_cpus(void)
{
    char cgroups[4096];

    file_read_start("/proc/self/cgroup", cgroups, sizeof(cgroups));
    return quota_from(cgroups, "/sys/fs/cgroup");
}

int quota_threads(double quota)
{
    return (int)fmax(1, fmin(floor(quota), CPUS_MAX));
}

void quota_narrow(struct cpus *cpus, double quota)
{
    struct cpus kept = {0};
    struct cpus covered = {0};

    if (quota >= cpus_count(cpus))
        return;
    for (int cpu = 0, left = quota_threads(quota); cpu < CPUS_MAX && left; cpu++) {
        struct cpus threads;

        if (!cpus_have(cpus, cpu) || cpus_have(&covered, cpu))
            continue;
        cpus_of_core("/sys", cpu, &threads);
        cpus_join(&covered, &threads);
        cpus_add(&kept, cpu);
        left--;
    }
    *cpus = kept;
}
