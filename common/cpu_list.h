/* Sets of CPUs, as the kernel writes them: 0-3,8. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Holds any set of CPU_SETSIZE CPUs. */
enum { CPU_LIST_SIZE = 4096 };

/* Returns -EINVAL, and an empty set, unless `text` names at least one CPU. */
int cpu_list_parse(const char *text, cpu_set_t *cpus);
/* A list that does not fit ends after a whole range. */
void cpu_list_format(const cpu_set_t *cpus, char *text, size_t size);
bool cpu_list_covers(const cpu_set_t *whole, const cpu_set_t *part);

/* The hardware threads of the core that has `cpu`; only itself if sysfs does not say. */
void cpu_list_of_core(const char *sysfs, int cpu, cpu_set_t *threads);

/* The slurmstepd whose task this process is, or 0. A user's process of that name does not count. */
pid_t task_stepd(pid_t pid);
/* Where a process may run; for a task, with the other tasks of its step on this node. */
int cpu_list_of_step(pid_t pid, cpu_set_t *cpus);
