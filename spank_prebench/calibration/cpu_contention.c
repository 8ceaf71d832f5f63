/* Who else uses the CPUs. */
#include <ctype.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/linux/node.h"
#include "common/linux/process.h"
#include "spank_prebench/calibration/measure.h"

enum { THREADS_MAX = 16384, ANCESTORS_MAX = 64, WATCH_US = 150000 };
static const double scan_max_s = 0.08;
static const double min_share = 0.15;

struct watched_thread {
    int64_t pid, tid;
    double cpu_s;
};

void cpu_ticks_read(struct cpu_ticks *ticks)
{
    enum { IDLE = 3, IO_WAIT, COLUMNS = 8 };
    AUTO_FCLOSE FILE *file = node_open_table("stat");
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

static bool is_of_job(int64_t pid)
{
    struct process process;
    char cgroups[4096];

    process_read_entry(pid, "cgroup", cgroups, sizeof(cgroups));
    if (strstr(cgroups, "/job_") || strstr(cgroups, "slurmstepd.scope"))
        return true;
    for (int i = 0; i < ANCESTORS_MAX && process_read(pid, &process) == 0; i++, pid = process.parent)
        if (text_equal(process.name, "slurmstepd"))
            return true;
    return false;
}

static size_t list_threads(const struct cpus *cpus, struct watched_thread *threads)
{
    double until_s = clock_steady_s() + scan_max_s;
    struct process now;
    size_t count = 0;

    FOR_EACH_PROCESS (process) {
        if (clock_steady_s() >= until_s)
            break;
        FOR_EACH_OF_PROCESS (thread, process.id, "task")
            if (count < THREADS_MAX && process_read_thread(process.id, thread.id, &now) == 0 &&
                cpus_have(cpus, now.cpu))
                threads[count++] = (struct watched_thread){process.id, thread.id, now.own_cpu_s};
    }
    return count;
}

bool contention_find_stray(const struct cpus *cpus, struct contender *stray)
{
    AUTO_FREE struct watched_thread *threads = calloc(THREADS_MAX, sizeof(*threads));
    size_t count = threads ? list_threads(cpus, threads) : 0;
    double of_jobs_s = 0;
    double of_strays_s = 0;
    double max_s = 0;

    usleep(WATCH_US);
    for (const struct watched_thread *thread = threads; count--; thread++) {
        struct process now;
        double used_s =
            process_read_thread(thread->pid, thread->tid, &now) == 0 ? now.own_cpu_s - thread->cpu_s : 0;

        if (used_s <= 0)
            continue;
        /* Another calibration, such as a health check's, is soon over. */
        if (text_after(now.name, "prebench") || is_of_job(thread->pid)) {
            of_jobs_s += used_s;
            continue;
        }
        of_strays_s += used_s;
        if (used_s > max_s) {
            max_s = used_s;
            stray->pid = thread->pid;
            TEXT_SET(stray->name, now.name);
        }
    }
    /* The margin is far below one tick, and keeps rounding from deciding a tie. */
    return of_strays_s > of_jobs_s + 1e-6 && max_s >= min_share * WATCH_US / 1e6;
}

bool contention_include_jobs(void)
{
    struct process process;

    if (is_of_job(getpid()))
        return false;
    /* Newer releases keep one idle slurmstepd, which has no children. */
    FOR_EACH_PROCESS (each)
        if (process_read(each.id, &process) == 0 && process_read(process.parent, &process) == 0 &&
            text_equal(process.name, "slurmstepd"))
            return true;
    return false;
}
