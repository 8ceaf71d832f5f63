/* What --prebench-bind makes of one step on one node, and the variables that tell OpenMP and MPI of it.
 * Nothing here binds a process. */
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

/* A job's environment, or the caller's own. */
struct environment {
    const char *(*get)(void *context, const char *name);
    void (*set)(void *context, const char *name, const char *value); /* NULL removes it */
    void *context;
};

/* What a command may start. */
struct habits {
    bool launches;         /* an MPI launcher */
    bool places_ranks;     /* with options of its own about where the ranks go */
    bool runs_in_parallel; /* several programs at a time, by &, xargs or the like */
};

/* From the words of a command and of the script that it names. Call it with the user's uid and gid. */
struct habits habits_of_command(char *const *argv);
/* Whether the program only starts ranks, which need all of its cores. */
bool is_launcher(const char *program);

struct runtime {
    struct cpus cpus; /* one thread of each core */
    int ranks;        /* that will share them; 1 unless a script asked for several tasks */
    int width;        /* cores for each rank; 0 if the user did not say */
    bool confined;    /* the cpuset holds nothing but the job's cores */
    struct habits habits;
};

/* Removes what an enclosing script or command was given, unless the user has changed it since. */
void runtime_forget(const struct environment *environment);
void runtime_export(const struct environment *environment, const struct runtime *runtime);
