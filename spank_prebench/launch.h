/* What happens before a step's tasks start on a node: is the node the job's own, can its CPU run the job, and
 * which cores does each task get? */
#pragma once

#include "spank_prebench/placement/neighbours.h"
#include "spank_prebench/placement/topology.h"
#include "spank_prebench/plugin.h"

/* Borrowed from the step. */
struct launch_context {
    const char *node;
    const struct policy *policy;
    const struct step_start *start;
    const struct options *options;
    const struct settings *settings;
};

/* Start from zeros. */
struct launch {
    struct task_barrier *barrier; /* NULL if prebench is off for this step */
    int tasks;
    const char *node;
    const struct settings *settings; /* the step's own */
    bool batch;
    bool under_batch;
    enum exclusive exclusive;
    enum bind bind;
    char require[ISA_LIST_SIZE];
    char own_binding[32]; /* the user's option that wins over ours */
    char features[ISA_LIST_SIZE];
    struct topology topology; /* empty where it is not needed */
    struct error topology_fault;
    struct neighbour_search search;
};

/* As root, before any task. */
void launch_prepare(spank_t spank, struct launch *launch, const struct launch_context *context);
/* As the user, in each task: binds it and tells the user. Every task gets claim->refused, and the node's
 * first one also the findings and the allocation. */
void launch_enter(spank_t spank, struct launch *launch, struct claim *claim);
void launch_free(struct launch *launch);

bool cores_need_topology(spank_t spank, const struct launch *launch);
/* In the leader: fills in the claim's allocation, and returns whether it has changed the tasks' `masks`. */
bool cores_decide(spank_t spank, const struct launch *launch, struct cpus *masks, struct claim *claim);
/* In each task, if it has. */
void cores_apply(spank_t spank, const struct launch *launch, int task, const struct cpus *mask);
