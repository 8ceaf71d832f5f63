/* The node's CPUs as hwloc sees them, in a form that a launch can read without loading hwloc. */
#pragma once

#include "common/base/error.h"
#include "common/linux/cpus.h"

/* All but `cpu` count from zero, in hwloc's order, so that near numbers are near in the machine. */
struct hardware_thread {
    int cpu; /* the kernel's number */
    int core;
    int memory; /* the nearest NUMA node */
    int package;
    int speed; /* of a hybrid CPU's kinds of core, higher is faster */
};

/* Start from zeros. */
struct topology {
    struct hardware_thread *thread; /* owned; online ones, those of a core next to each other */
    int count;
};

/* Reads what prebench-topology prints: a line for each thread with its five numbers, and then "end". */
int topology_parse(struct topology *topology, const char *text, struct error *error);
/* Asks prebench-topology, unless `cache`, a folder or NULL, has the answer for this boot and these CPUs. */
int topology_load(struct topology *topology, const char *cache, struct error *error);
void topology_free(struct topology *topology);

/* Keeps the first thread that `cpus` has of each core, and returns their number. `firsts` may be NULL. */
int topology_cores(const struct topology *topology, const struct cpus *cpus, struct cpus *firsts);
/* The number of threads in the cores that `cpus` touches. */
int topology_threads(const struct topology *topology, const struct cpus *cpus);
/* The number of NUMA nodes that `cpus` touches. */
int topology_memories(const struct topology *topology, const struct cpus *cpus);
