/* What --prebench-bind makes of one step on one node. It only decides, and binds nothing. */
#pragma once

#include "common/model/notice.h"
#include "spank_prebench/placement/topology.h"

struct binding_request {
    const char *node; /* for messages */
    int tasks;        /* on this node; for a script, those that it may start */
    int width;        /* CPUs for each task; 0 if the user did not say */
    bool spans;       /* one process stands for all the tasks, and keeps all cores: a script or a launcher */
    struct cpus pool; /* what the step may use */
};

struct binding {
    struct cpus cpus; /* those of all the tasks */
    char map[400];    /* one line for the user */
};

/* Adds a notice, and returns false, if the CPUs that were asked for are not as many cores. */
bool binding_check(const struct topology *topology, const struct binding_request *request, const char *advice,
                   struct notices *notices);

/* `masks` has Slurm's mask for each task, or a single one if the request spans, and gets the new ones. If the
 * request cannot be met they stay, and a notice says why. */
bool binding_decide(const struct topology *topology, const struct binding_request *request,
                    struct cpus *masks, struct binding *binding, struct notices *notices);

/* Gives each of the tasks `width` cores of `pool` to itself, with one thread of each. It takes the fastest
 * kinds of core that suffice, keeps a task on one NUMA node wherever one has room, and spreads the tasks over
 * the NUMA nodes with neighbouring ranks together. With too few cores it returns -ENOSPC, and `masks` is
 * unchanged. */
int plan_tasks(const struct topology *topology, const struct cpus *pool, int tasks, int width,
               struct cpus *masks);

/* If the masks already give each task `width` cores of its own on one NUMA node, cuts them down to one thread
 * of each and returns true. That keeps the order that --distribution asked for. */
bool plan_keep(const struct topology *topology, int tasks, int width, struct cpus *masks);
