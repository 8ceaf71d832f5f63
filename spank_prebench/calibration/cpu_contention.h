/* Who else uses the CPUs. */
#pragma once

#include <stdint.h>

#include "common/linux/cpus.h"

struct cpu_ticks {
    double busy[CPUS_MAX];
    double all[CPUS_MAX];
};
void cpu_ticks_read(struct cpu_ticks *ticks);
/* The part of the time between two readings in which the CPU had work; 0 if that is not known. */
double cpu_ticks_busy(const struct cpu_ticks *before, const struct cpu_ticks *after, int cpu);

struct contender {
    int64_t pid;
    char name[16];
};

/* Watches `cpus` for a moment. Returns true, and the busiest such process, if they mostly serve processes
 * that belong to no Slurm job. What /proc does not show is never blamed. */
bool contention_find_stray(const struct cpus *cpus, struct contender *stray);

/* Whether this machine runs a job, and this process is not part of one. */
bool contention_include_jobs(void);
