/* CPUs that belong together: those of a core, and those of a step. */
#pragma once

#include "common/linux/cpus.h"

/* The hardware threads of the core that has `cpu`; only itself if sysfs does not say. */
void cpus_of_core(const char *sysfs, int cpu, struct cpus *threads);

/* The slurmstepd whose task this process is, or 0. A user's process of that name does not count. */
pid_t task_stepd(pid_t pid);
/* Where a process may run; for a task, with the other tasks of its step on this node. */
int cpus_of_step(pid_t pid, struct cpus *cpus);
