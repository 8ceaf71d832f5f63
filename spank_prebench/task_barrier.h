/* Where a step's tasks on one node meet before they start. The first one, the leader, learns all their masks
 * and decides for all, so that the checks run once and no two tasks choose the same core. */
#pragma once

#include <stdatomic.h>

#include "common/linux/cpus.h"

enum verdict { VERDICT_NONE, VERDICT_LEAVE, VERDICT_BIND, VERDICT_REFUSE };

/* In memory that the tasks share until they exec. */
struct muster {
    int tasks;
    atomic_int arrived;
    atomic_int verdict;
    struct cpus masks[];
};

/* Before the tasks are forked. NULL without memory. */
struct muster *muster_create(int tasks);
/* Root takes the size from its own memory, since the tasks could write to this. */
void muster_free(struct muster *muster, int tasks);

/* Enters the caller's present mask. */
void muster_arrive(struct muster *muster, int task);
/* For the leader. Returns false if some task does not come. */
bool muster_await_tasks(struct muster *muster);
void muster_announce(struct muster *muster, enum verdict verdict);
/* For the others. A leader that says nothing leaves them as they are. */
enum verdict muster_await_verdict(struct muster *muster);
