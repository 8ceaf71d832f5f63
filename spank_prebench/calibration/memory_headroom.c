#include "spank_prebench/calibration/memory_headroom.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

static double number_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    char text[32];
    int64_t number = 0;

    TEXT_FORMAT(path, "%s/%s", folder, name);
    file_read_start(path, text, sizeof(text));
    return text_to_int(text_trim(text), 0, INT64_MAX, &number) == 0 ? (double)number : NAN;
}

/* Slurm sets its limits some levels above a task. */
static double headroom_above(char *folder, size_t mount_length, const char *limit, const char *usage)
{
    double room = INFINITY;

    for (char *slash = folder + strlen(folder); slash && slash >= folder + mount_length;
         slash = strrchr(folder, '/')) {
        *slash = '\0';
        room = fmin(room, number_in(folder, limit) - number_in(folder, usage));
    }
    return room;
}

size_t headroom_from(const char *meminfo, const char *proc_cgroup, const char *mount)
{
    const char *available = strstr(meminfo, "MemAvailable:");
    double room = available ? 1024 * strtod(strchr(available, ':') + 1, NULL) : INFINITY;
    AUTO_FREE char *copy = strdup(proc_cgroup);
    char folder[PATH_MAX];

    for (char *rest = copy, *line = NULL; (line = strsep(&rest, "\n"));) {
        const char *v1 = strstr(line, ":memory:");

        if (v1 && TEXT_FORMAT(folder, "%s/memory%s", mount, strchr(v1 + 1, ':') + 1))
            room = fmin(room, headroom_above(folder, strlen(mount), "memory.limit_in_bytes",
                                             "memory.usage_in_bytes"));
        else if (text_after(line, "0::") && TEXT_FORMAT(folder, "%s%s", mount, text_after(line, "0::")))
            room = fmin(room, headroom_above(folder, strlen(mount), "memory.max", "memory.current"));
    }
    return (size_t)fmax(0, fmin(room, (double)(SIZE_MAX / 2)));
}

size_t headroom_bytes(void)
{
    char meminfo[512];
    char cgroups[4096];

    file_read_start("/proc/meminfo", meminfo, sizeof(meminfo));
    file_read_start("/proc/self/cgroup", cgroups, sizeof(cgroups));
    return headroom_from(meminfo, cgroups, "/sys/fs/cgroup");
}
