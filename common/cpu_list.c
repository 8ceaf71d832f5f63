#include "common/cpu_list.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "common/file.h"
#include "common/text.h"

static long read_cpu(const char **text)
{
    char *end = NULL;

    if (!isdigit((unsigned char)**text))
        return -1;
    long cpu = strtol(*text, &end, 10);

    *text = end;
    return cpu < CPU_SETSIZE ? cpu : -1;
}

int cpu_list_parse(const char *text, cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    for (;; text++) {
        long first = read_cpu(&text);
        long last = first;

        if (*text == '-') {
            text++;
            last = read_cpu(&text);
        }
        if (first < 0 || last < first || !strchr(",\n", *text)) {
            CPU_ZERO(cpus);
            return -EINVAL;
        }
        for (long cpu = first; cpu <= last; cpu++)
            CPU_SET(cpu, cpus);
        if (*text != ',')
            return 0;
    }
}

void cpu_list_format(const cpu_set_t *cpus, char *text, size_t size)
{
    text[0] = '\0';
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        int first = cpu;
        char range[32];

        if (!CPU_ISSET(cpu, cpus))
            continue;
        while (cpu + 1 < CPU_SETSIZE && CPU_ISSET(cpu + 1, cpus))
            cpu++;
        TEXT_FORMAT(range, "%s%d", text[0] ? "," : "", first);
        if (cpu > first)
            TEXT_APPEND(range, "-%d", cpu);
        if (strlen(text) + strlen(range) >= size)
            return;
        text_append(text, size, "%s", range);
    }
}

bool cpu_list_covers(const cpu_set_t *whole, const cpu_set_t *part)
{
    cpu_set_t both;

    CPU_AND(&both, whole, part);
    return CPU_EQUAL(&both, part);
}

void cpu_list_of_core(const char *sysfs, int cpu, cpu_set_t *threads)
{
    char path[PATH_MAX];
    char text[128];

    TEXT_FORMAT(path, "%s/devices/system/cpu/cpu%d/topology/thread_siblings_list", sysfs, cpu);
    file_read_start(path, text, sizeof(text));
    cpu_list_parse(text, threads);
    CPU_SET(cpu, threads);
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

int cpu_list_of_step(pid_t pid, cpu_set_t *cpus)
{
    pid_t stepd = task_stepd(pid);
    AUTO_FREE char *children = NULL;
    size_t length = 0;
    char path[64];

    if (sched_getaffinity(pid, sizeof(*cpus), cpus) < 0)
        return errno_code();
    TEXT_FORMAT(path, "/proc/%d/task/%d/children", stepd, stepd);
    AUTO_CLOSE int fd = stepd ? open(path, O_RDONLY | O_CLOEXEC) : -1;

    if (fd < 0 || file_read_all(fd, 1 << 16, &children, &length) < 0)
        return 0;
    char *at = children;

    for (long task = 0; (task = strtol(at, &at, 10)) > 0;) {
        cpu_set_t more;

        if (sched_getaffinity((pid_t)task, sizeof(more), &more) == 0)
            CPU_OR(cpus, cpus, &more);
    }
    return 0;
}
