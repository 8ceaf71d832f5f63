#include "watchdogd/observe/audit.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"

enum { POLLS_MIN = 3, BUSY_MAX = 2048, MASKS_MAX = 512, IDLE_CORES_MIN = 3 };
/* CPU time comes in ticks, which a short interval would miss. */
static const double interval_min_s = 1;
/* Reading a thread takes some 10 us, so this keeps the audit below a thousandth of one CPU. */
static const double interval_per_thread_s = 0.02;
/* A progress thread or two beside a full set of workers is no fault. */
static const double crowded_from = 1.5;
static const double idle_below = 0.4;
/* A job that does nothing at all is waiting, or stalled, and other rules judge that. */
static const double working_from_cpus = 0.5;

static int core_of(struct audit *audit, int cpu)
{
    if (!audit->core_of[cpu]) {
        struct cpus siblings;

        cpus_of_core(SYSFS, cpu, &siblings);
        audit->core_of[cpu] = (int16_t)(cpus_first(&siblings) + 1);
    }
    return audit->core_of[cpu] - 1;
}

static int count_cores(struct audit *audit, const struct cpus *cpus)
{
    struct cpus cores = {0};

    for (int cpu = 0, left = cpus_count(cpus); left > 0; cpu++)
        if (cpus_have(cpus, cpu)) {
            cpus_add(&cores, core_of(audit, cpu));
            left--;
        }
    return cpus_count(&cores);
}

/* True once: when the state has lasted. */
static bool is_due(struct streak *streak, bool holds, double now_s, double limit_s)
{
    if (!holds || streak->reported) {
        streak->polls = 0;
        return false;
    }
    if (streak->polls++ == 0)
        streak->since_s = now_s;
    streak->reported = streak->polls >= POLLS_MIN && now_s - streak->since_s >= limit_s;
    return streak->reported;
}

/* Busy threads that can run nowhere but on `mask`. */
struct crowd {
    const struct cpus *mask;
    int threads;
};

static struct crowd find_worst_crowd(struct audit *audit, const struct audit_sample *sample, int job_cores)
{
    struct crowd worst = {0};

    for (size_t i = 0, tried = 0; i < sample->busy_count && tried < MASKS_MAX; i++) {
        struct crowd crowd = {.mask = &sample->busy[i].mask};

        if (i > 0 && memcmp(crowd.mask, &sample->busy[i - 1].mask, sizeof(*crowd.mask)) == 0)
            continue;
        tried++;
        for (size_t j = 0; j < sample->busy_count; j++)
            crowd.threads +=
                cpus_have(crowd.mask, sample->busy[j].cpu) && cpus_within(&sample->busy[j].mask, crowd.mask);
        if (crowd.threads < 2 || crowd.threads <= worst.threads)
            continue;
        /* One core's siblings are a crowd too, unless the job has a thread for each of its cores' siblings.
         */
        if (crowd.threads >= crowded_from * cpus_count(crowd.mask) ||
            (job_cores > 1 && (int)sample->busy_count <= job_cores && count_cores(audit, crowd.mask) == 1))
            worst = crowd;
    }
    return worst;
}

static bool judge_crowding(struct audit *audit, const struct audit_sample *sample, const struct cpus *job,
                           double limit_s)
{
    struct crowd crowd = find_worst_crowd(audit, sample, count_cores(audit, job));
    int cpus = crowd.mask ? cpus_count(crowd.mask) : 0;
    struct cpus in_use = {0};
    char list[64] = "";

    for (size_t i = 0; i < sample->busy_count; i++)
        cpus_join(&in_use, &sample->busy[i].mask);
    /* Unpinning helps only if it leads to more cores. */
    bool pinned = crowd.mask && count_cores(audit, &in_use) < count_cores(audit, job);

    if (crowd.mask)
        cpus_format(crowd.mask, list, sizeof(list));
    if (is_due(&audit->streak[AUDIT_PINNED], pinned, sample->now_s, limit_s))
        notices_add(&audit->notices, "pinned_threads",
                    "Give srun its own --cpus-per-task, which it may not inherit, and look for what pins "
                    "them: taskset, mpirun --bind-to, OMP_PROC_BIND, KMP_AFFINITY or a library",
                    "%d busy threads share %d CPU%s (%s)%s, to which they are pinned, while the job has %d",
                    crowd.threads, cpus, text_plural(cpus), list,
                    cpus > 1 && count_cores(audit, crowd.mask) == 1 ? " of one core" : "", cpus_count(job));
    if (is_due(&audit->streak[AUDIT_OVERSUBSCRIBED], crowd.mask && !pinned, sample->now_s, limit_s))
        notices_add(&audit->notices, "oversubscribed",
                    "Ask for a CPU for each thread with --cpus-per-task, on srun too, or start fewer "
                    "(OMP_NUM_THREADS)",
                    "%d busy threads share %d CPU%s (%s)", crowd.threads, cpus, text_plural(cpus), list);
    return crowd.mask;
}

static void judge_siblings(struct audit *audit, const struct audit_sample *sample, bool applies,
                           double limit_s)
{
    struct cpus running = {0};

    for (size_t i = 0; i < sample->busy_count; i++)
        cpus_add(&running, sample->busy[i].cpu);
    int cpus = cpus_count(&running);
    int cores = count_cores(audit, &running);

    /* At least a quarter of them have a busy sibling. */
    if (is_due(&audit->streak[AUDIT_SIBLINGS], applies && cores < cpus && 8 * (cpus - cores) >= cpus,
               sample->now_s, limit_s))
        notices_add(
            &audit->notices, "shared_cores",
            "Use --prebench-bind=cores for a physical core each, or --hint=multithread if this is meant",
            "%zu busy threads run on the sibling threads of %d physical core%s", sample->busy_count, cores,
            text_plural(cores));
}

static void judge_idleness(struct audit *audit, const struct audit_sample *sample, int cores, double limit_s)
{
    /* Threads that compete with another job get little time, but do want their CPUs. */
    double used = fmax(sample->used_cpus, (double)sample->busy_count);
    bool idle = cores >= IDLE_CORES_MIN && used >= working_from_cpus && used < idle_below * cores;

    if (is_due(&audit->streak[AUDIT_IDLE], idle, sample->now_s, limit_s))
        notices_add(&audit->notices, "idle_cpus",
                    "Ask for fewer CPUs, or tell the program to use them all (OMP_NUM_THREADS, srun or "
                    "mpirun, %NProcShared)",
                    "it keeps %.1f of its %d cores on this node busy", used, cores);
}

void audit_judge(struct audit *audit, const struct audit_sample *sample, const struct allocation *allocation,
                 const struct audit_limits *limits)
{
    struct cpus job;

    cpus_parse(&job, allocation->cpus);
    int cores = count_cores(audit, &job);
    /* A crowd explains busy siblings and idle CPUs, and one fault gets one warning. */
    bool crowded = judge_crowding(audit, sample, &job, limits->crowded_s);

    if (allocation->asked > 0 && allocation->asked < cores)
        cores = (int)allocation->asked;
    judge_siblings(audit, sample, !crowded && !allocation->siblings_known, limits->crowded_s);
    judge_idleness(audit, sample, crowded ? 0 : cores, limits->idle_s);
}

void audit_poll(struct audit *audit, const struct process_set *processes, const struct allocation *allocation,
                const struct audit_limits *limits, double now_s)
{
    double interval_s = now_s - audit->polled_s;
    bool first = !audit->threads.item;
    size_t busy_count = 0;
    double cpu_s = 0;

    if (!first && interval_s < fmax(interval_min_s, interval_per_thread_s * (double)audit->threads.count))
        return;
    if (threads_poll(&audit->threads, processes) < 0)
        return;
    for (size_t i = 0; i < processes->count; i++)
        cpu_s += processes->member[i].cpu_s;
    for (size_t i = 0; i < audit->threads.count; i++)
        busy_count += audit->threads.item[i].busy && busy_count < BUSY_MAX;
    AUTO_FREE struct busy_thread *busy = calloc(busy_count + 1, sizeof(*busy));
    struct audit_sample sample = {now_s, first ? 0 : (cpu_s - audit->cpu_s) / interval_s, busy, 0};

    audit->polled_s = now_s;
    audit->cpu_s = cpu_s;
    if (first || !busy)
        return;
    for (size_t i = 0; i < audit->threads.count && sample.busy_count < busy_count; i++) {
        const struct thread *thread = &audit->threads.item[i];

        if (thread->busy && cpus_of_thread(&busy[sample.busy_count].mask, (pid_t)thread->id) == 0)
            busy[sample.busy_count++].cpu = thread->cpu;
    }
    audit_judge(audit, &sample, allocation, limits);
}
