#include "common/linux/cpus.h"

#include <ctype.h>
#include <string.h>

#include "common/base/text.h"
#include "common/linux/process.h"

void cpus_add(struct cpus *cpus, int cpu)
{
    CPU_SET_S((size_t)cpu, sizeof(cpus->set), cpus->set);
}

bool cpus_have(const struct cpus *cpus, int cpu)
{
    return CPU_ISSET_S((size_t)cpu, sizeof(cpus->set), cpus->set);
}

int cpus_count(const struct cpus *cpus)
{
    return CPU_COUNT_S(sizeof(cpus->set), cpus->set);
}

int cpus_first(const struct cpus *cpus)
{
    for (int cpu = 0; cpu < CPUS_MAX; cpu++)
        if (cpus_have(cpus, cpu))
            return cpu;
    return -1;
}

void cpus_join(struct cpus *cpus, const struct cpus *more)
{
    CPU_OR_S(sizeof(cpus->set), cpus->set, cpus->set, more->set);
}

bool cpus_within(const struct cpus *part, const struct cpus *whole)
{
    struct cpus both = *whole;

    cpus_join(&both, part);
    return CPU_EQUAL_S(sizeof(both.set), both.set, whole->set);
}

static long read_number(const char **text)
{
    char *end = NULL;

    if (!isdigit((unsigned char)**text))
        return -1;
    long number = strtol(*text, &end, 10);

    *text = end;
    return number < CPUS_MAX ? number : -1;
}

int cpus_parse(struct cpus *cpus, const char *text)
{
    struct cpus parsed = {0};

    *cpus = parsed;
    while (*text && *text != '\n') {
        long first = read_number(&text);
        long last = first;

        if (*text == '-') {
            text++;
            last = read_number(&text);
        }
        if (first < 0 || last < first)
            return -EINVAL;
        for (long cpu = first; cpu <= last; cpu++)
            cpus_add(&parsed, (int)cpu);
        text += *text == ',';
    }
    *cpus = parsed;
    return 0;
}

bool cpus_format(const struct cpus *cpus, char *text, size_t size)
{
    int left = cpus_count(cpus);
    bool whole = true;

    text[0] = '\0';
    for (int cpu = 0; left > 0; cpu++) {
        int first = cpu;

        if (!cpus_have(cpus, cpu))
            continue;
        while (cpus_have(cpus, cpu + 1))
            cpu++;
        left -= cpu - first + 1;
        whole &= text_append(text, size, "%s%d", text[0] ? "," : "", first);
        if (cpu > first)
            whole &= text_append(text, size, "-%d", cpu);
    }
    return whole;
}

int cpus_of_thread(struct cpus *cpus, pid_t thread)
{
    *cpus = (struct cpus){0};
    return sched_getaffinity(thread, sizeof(cpus->set), cpus->set) < 0 ? errno_code() : 0;
}

int cpus_bind_self(const struct cpus *cpus)
{
    return sched_setaffinity(0, sizeof(cpus->set), cpus->set) < 0 ? errno_code() : 0;
}

/* The kernel cuts a mask down to the cpuset, wherever that is mounted and whatever its version. */
int cpus_permitted(struct cpus *cpus)
{
    struct cpus before;
    int r = cpus_of_thread(&before, 0);

    memset(cpus, 0xff, sizeof(*cpus));
    if (r < 0 || (r = cpus_bind_self(cpus)) < 0) {
        *cpus = before;
        return r;
    }
    cpus_of_thread(cpus, 0);
    return cpus_bind_self(&before);
}

int cpus_of_step(pid_t pid, struct cpus *cpus)
{
    pid_t stepd = task_stepd(pid);
    AUTO_FREE char *children = NULL;
    size_t length = 0;
    struct cpus more;
    char entry[64];
    int r = cpus_of_thread(cpus, pid);

    TEXT_FORMAT(entry, "task/%d/children", stepd);
    if (r < 0 || !stepd || process_read_all(stepd, entry, &children, &length) < 0)
        return r;
    for (char *at = children; (pid = (pid_t)strtol(at, &at, 10)) > 0;)
        if (cpus_of_thread(&more, pid) == 0)
            cpus_join(cpus, &more);
    return 0;
}

void cpus_online(const char *sysfs, struct cpus *online)
{
    char text[4096];

    file_read_in(sysfs, "devices/system/cpu/online", text, sizeof(text));
    cpus_parse(online, text);
}

void cpus_of_core(const char *sysfs, int cpu, struct cpus *threads)
{
    char name[96];
    char text[256];

    TEXT_FORMAT(name, "devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
    cpus_parse(threads, file_read_in(sysfs, name, text, sizeof(text)));
    cpus_add(threads, cpu);
}

int cpus_take_core(const char *sysfs, struct cpus *cpus, struct cpus *threads)
{
    int cpu = cpus_first(cpus);

    if (cpu >= 0) {
        cpus_of_core(sysfs, cpu, threads);
        cpus_join(cpus, threads);
        CPU_XOR_S(sizeof(cpus->set), cpus->set, cpus->set, threads->set);
    }
    return cpu;
}
