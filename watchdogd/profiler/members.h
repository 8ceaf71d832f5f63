/* The processes and threads that are sampled. */
#pragma once

#include "common/ipc/profiler_request.h"
#include "common/linux/cpus.h"
#include "watchdogd/observe/process_set.h"

enum { THREADS_MAX = 16384 };

struct member_thread {
    int64_t id;
    const struct process *process; /* in `processes` */
};

/* Start from zeros. */
struct members {
    struct process_set processes;
    size_t thread_count;
    struct member_thread *thread;
    struct cpus cpus; /* where any of them has been allowed to run */
};

/* Adds the slurmstepd of each step of the job that has a task of this user's on this node. */
void members_find_steps(struct profiler_request *request, uid_t uid);
void members_add_step(struct members *members, struct profiler_request *request, int64_t stepd);
void members_poll(struct members *members, const struct profiler_request *request);
void members_free(struct members *members);
