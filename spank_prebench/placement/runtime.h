/* The variables that tell OpenMP and MPI about a binding. Each is set only where the user has not set it, and
 * where it cannot make several processes fight over the same cores. */
#pragma once

#include "common/linux/cpus.h"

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
