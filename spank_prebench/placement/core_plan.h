/* Which cores each task gets. It is a pure function of the topology. */
#pragma once

#include "spank_prebench/placement/topology.h"

/* Gives each of the tasks `width` cores of `pool` to itself, with one thread of each. It takes the fastest
 * kinds of core that suffice, keeps a task on one NUMA node wherever one has room, and spreads the tasks over
 * the NUMA nodes with neighbouring ranks together. With too few cores it returns -ENOSPC, and `masks` is
 * unchanged. */
int plan_tasks(const struct topology *topology, const struct cpus *pool, int tasks, int width,
               struct cpus *masks);

/* If the masks already give each task `width` cores of its own on one NUMA node, cuts them down to one thread
 * of each and returns true. That keeps the order that --distribution asked for. */
bool plan_keep(const struct topology *topology, int tasks, int width, struct cpus *masks);
