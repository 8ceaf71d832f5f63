/* Which of a job's threads want a CPU all the time, and where they run. */
#pragma once

#include "common/linux/cpus.h"
#include "watchdogd/observe/process_set.h"

struct thread {
    int64_t id; /* first, for compare_pids */
    double cpu_s;
    int cpu; /* where it last ran */
    bool runnable;
    /* Runnable at this poll and the one before, and it ran in between. Its share of a CPU would not do: that
     * is small exactly when too many threads compete. */
    bool busy;
};

/* Start from zeros. */
struct threads {
    struct thread *item; /* owned; in order of id */
    size_t count;
};

/* Replaces the last poll with a new one. */
int threads_poll(struct threads *threads, const struct process_set *processes);
void threads_free(struct threads *threads);
