#include "common/linux/cpu_kin.h"

#include <limits.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

void cpus_of_core(const char *sysfs, int cpu, struct cpus *threads)
{
    char path[PATH_MAX];
    char text[128];

    TEXT_FORMAT(path, "%s/devices/system/cpu/cpu%d/topology/thread_siblings_list", sysfs, cpu);
    file_read_start(path, text, sizeof(text));
    cpus_parse(threads, text);
    cpus_add(threads, cpu);
}

static long status_number(const char *status, const char *key)
{
    const char *line = strstr(status, key);

    return line ? strtol(line + strlen(key), NULL, 10) : -1;
}

static void read_status(long pid, char *status, size_t size)
{
    char path[64];

    TEXT_FORMAT(path, "/proc/%ld/status", pid);
    file_read_start(path, status, size);
}

pid_t task_stepd(pid_t pid)
{
    char status[512];

    read_status(pid, status, sizeof(status));
    long parent = status_number(status, "\nPPid:");

    read_status(parent, status, sizeof(status));
    long uid = status_number(status, "\nUid:");

    return text_after(status, "Name:\tslurmstepd\n") && (uid == 0 || uid == (long)geteuid()) ? (pid_t)parent
                                                                                             : 0;
}

int cpus_of_step(pid_t pid, struct cpus *cpus)
{
    pid_t stepd = task_stepd(pid);
    AUTO_FREE char *children = NULL;
    size_t length = 0;
    char path[64];

    if (cpus_of_thread(cpus, pid) < 0)
        return errno_code();
    TEXT_FORMAT(path, "/proc/%d/task/%d/children", stepd, stepd);
    AUTO_CLOSE int fd = stepd ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    if (fd < 0 || file_read_all(fd, 1 << 16, &children, &length) < 0)
        return 0;
    char *at = children;

    for (long task = 0; (task = strtol(at, &at, 10)) > 0;) {
        struct cpus more;

        if (cpus_of_thread(&more, (pid_t)task) == 0)
            cpus_join(cpus, &more);
    }
    return 0;
}
