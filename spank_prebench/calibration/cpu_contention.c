#include "spank_prebench/calibration/cpu_contention.h"

#include <ctype.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"

enum {
    THREADS_MAX = 16384,
    ANCESTORS_MAX = 64,
    WATCH_US = 150000,
    PARENT = 4,
    USER_TIME = 14,
    SYSTEM_TIME,
    PROCESSOR = 39
};
static const double scan_max_s = 0.08;
static const double min_share = 0.15;

struct thread {
    int64_t pid, tid, parent, ticks, cpu;
    char name[16];
};

void cpu_ticks_read(struct cpu_ticks *ticks)
{
    enum { IDLE = 3, IO_WAIT, COLUMNS = 8 };
    AUTO_FCLOSE FILE *file = fopen("/proc/stat", "re");
    char line[512];

    memset(ticks, 0, sizeof(*ticks));
    while (file && fgets(line, sizeof(line), file) && text_after(line, "cpu")) {
        char *at = line + strlen("cpu");
        long cpu = isdigit((unsigned char)*at) ? strtol(at, &at, 10) : CPUS_MAX;

        for (int column = 0; column < COLUMNS && cpu < CPUS_MAX; column++) {
            double value = strtod(at, &at);

            ticks->all[cpu] += value;
            ticks->busy[cpu] += column == IDLE || column == IO_WAIT ? 0 : value;
        }
    }
}

double cpu_ticks_busy(const struct cpu_ticks *before, const struct cpu_ticks *after, int cpu)
{
    double all = after->all[cpu] - before->all[cpu];

    return all > 0 ? (after->busy[cpu] - before->busy[cpu]) / all : 0;
}

static bool thread_read(int64_t pid, int64_t tid, struct thread *thread)
{
    char path[64];
    char text[1024];

    TEXT_FORMAT(path, "/proc/%lld/task/%lld/stat", (long long)pid, (long long)tid);
    file_read_start(path, text, sizeof(text));
    const char *name = strchr(text, '(');
    char *rest = strrchr(text, ')');

    if (!name || !rest || rest < name)
        return false;
    *thread = (struct thread){.pid = pid, .tid = tid, .cpu = -1};
    text_set_bytes(thread->name, sizeof(thread->name), name + 1, (size_t)(rest - name - 1));
    for (int column = 2; rest && column <= PROCESSOR; column++) {
        int64_t value = strtoll(strsep(&rest, " "), NULL, 10);

        if (column == PARENT)
            thread->parent = value;
        else if (column == USER_TIME || column == SYSTEM_TIME)
            thread->ticks += value;
        else if (column == PROCESSOR)
            thread->cpu = value;
    }
    return thread->cpu >= 0;
}

static int64_t next_number(DIR *folder)
{
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));)
        if (isdigit((unsigned char)entry->d_name[0]))
            return strtoll(entry->d_name, NULL, 10);
    return 0;
}

static bool is_of_job(int64_t pid)
{
    struct thread process;
    char path[64];
    char cgroups[4096];

    TEXT_FORMAT(path, "/proc/%lld/cgroup", (long long)pid);
    file_read_start(path, cgroups, sizeof(cgroups));
    if (strstr(cgroups, "/job_") || strstr(cgroups, "slurmstepd.scope"))
        return true;
    for (int i = 0; i < ANCESTORS_MAX && thread_read(pid, pid, &process); i++, pid = process.parent)
        if (text_equal(process.name, "slurmstepd"))
            return true;
    return false;
}

static size_t list_threads(const struct cpus *cpus, struct thread *threads)
{
    AUTO_CLOSEDIR DIR *processes = opendir("/proc");
    double until_s = clock_steady_s() + scan_max_s;
    size_t count = 0;

    for (int64_t pid = 0; (pid = next_number(processes)) && clock_steady_s() < until_s;) {
        char path[64];

        TEXT_FORMAT(path, "/proc/%lld/task", (long long)pid);
        AUTO_CLOSEDIR DIR *tasks = opendir(path);

        for (int64_t tid = 0; count < THREADS_MAX && (tid = next_number(tasks));)
            count += thread_read(pid, tid, &threads[count]) && cpus_have(cpus, (int)threads[count].cpu);
    }
    return count;
}

bool contention_find_stray(const struct cpus *cpus, struct contender *stray)
{
    AUTO_FREE struct thread *threads = calloc(THREADS_MAX, sizeof(*threads));
    size_t count = threads ? list_threads(cpus, threads) : 0;
    int64_t of_jobs = 0;
    int64_t of_strays = 0;
    int64_t max = 0;

    usleep(WATCH_US);
    for (size_t i = 0; i < count; i++) {
        struct thread now;
        int64_t used = thread_read(threads[i].pid, threads[i].tid, &now) ? now.ticks - threads[i].ticks : 0;

        if (used <= 0)
            continue;
        /* Another calibration, such as a health check's, is soon over. */
        if (text_after(now.name, "prebench") || is_of_job(now.pid)) {
            of_jobs += used;
            continue;
        }
        of_strays += used;
        if (used > max) {
            max = used;
            stray->pid = now.pid;
            TEXT_SET(stray->name, now.name);
        }
    }
    return of_strays > of_jobs && (double)max >= min_share * (double)sysconf(_SC_CLK_TCK) * WATCH_US / 1e6;
}

bool contention_include_jobs(void)
{
    AUTO_CLOSEDIR DIR *processes = opendir("/proc");
    struct thread process;
    struct thread parent;

    if (is_of_job(getpid()))
        return false;
    /* Newer releases keep one idle slurmstepd, which has no children. */
    for (int64_t pid = 0; (pid = next_number(processes));)
        if (thread_read(pid, pid, &process) && thread_read(process.parent, process.parent, &parent) &&
            text_equal(parent.name, "slurmstepd"))
            return true;
    return false;
}
