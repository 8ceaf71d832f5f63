/* Where a step's tasks on one node meet before they start. The first one, the leader, learns all their masks
 * and decides for all, so that the checks run once and no two tasks choose the same core. */
#pragma once

#include <stdatomic.h>

#include "common/linux/cpus.h"

enum launch_decision { LAUNCH_NONE, LAUNCH_LEAVE, LAUNCH_BIND, LAUNCH_REFUSE };

/* In memory that the tasks share until they exec. */
struct task_barrier {
    int tasks;
    atomic_int arrived;
    atomic_int decision;
    struct cpus masks[];
};

/* Before the tasks are forked. NULL without memory. */
struct task_barrier *task_barrier_create(int tasks);
/* Root takes the size from its own memory, since the tasks could write to this. */
void task_barrier_free(struct task_barrier *barrier, int tasks);

/* Enters the caller's present mask. */
void task_barrier_arrive(struct task_barrier *barrier, int task);
/* For the leader. Returns false if some task does not come. */
bool task_barrier_await_tasks(struct task_barrier *barrier);
void task_barrier_announce(struct task_barrier *barrier, enum launch_decision decision);
/* For the others. A leader that says nothing leaves them as they are. */
enum launch_decision task_barrier_await_decision(struct task_barrier *barrier);
