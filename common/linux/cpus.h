/* Sets of CPUs, by the kernel's numbers. The numbers say nothing about which CPUs share a core. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

/* The functions that read it take its path, so that they can be tested. */
#define SYSFS "/sys"

enum { CPUS_MAX = 8192, CPUS_TEXT_SIZE = 2048 };

/* Start from zeros. */
struct cpus {
    cpu_set_t set[CPUS_MAX / CPU_SETSIZE];
};

void cpus_add(struct cpus *cpus, int cpu);
bool cpus_have(const struct cpus *cpus, int cpu);
int cpus_count(const struct cpus *cpus);
/* The lowest CPU, or -1. */
int cpus_first(const struct cpus *cpus);
void cpus_join(struct cpus *cpus, const struct cpus *more);
bool cpus_within(const struct cpus *part, const struct cpus *whole);

/* Lists as the kernel writes them: 0-3,8. */
int cpus_parse(struct cpus *cpus, const char *text);
/* Returns false if the list was cut short. */
bool cpus_format(const struct cpus *cpus, char *text, size_t size);

/* Where a thread may run; 0 is the caller. */
int cpus_of_thread(struct cpus *cpus, pid_t thread);
int cpus_bind_self(const struct cpus *cpus);
/* Where the caller could bind itself: its cpuset. */
int cpus_permitted(struct cpus *cpus);
/* Where a process may run; for a task, with the other tasks of its step on this node. */
int cpus_of_step(pid_t pid, struct cpus *cpus);

/* None if sysfs does not say. */
void cpus_online(const char *sysfs, struct cpus *online);
/* The hardware threads of the core that has `cpu`; only itself if sysfs does not say. */
void cpus_of_core(const char *sysfs, int cpu, struct cpus *threads);
/* Takes the core of the lowest CPU out of `cpus`. Returns that CPU and the core's threads, or -1. */
int cpus_take_core(const char *sysfs, struct cpus *cpus, struct cpus *threads);
