/* --prebench-bind on the node: from Slurm's facts to a binding, and from that to each task. */
#pragma once

#include "spank_prebench/launch.h"

bool cores_need_topology(spank_t spank, const struct launch *launch);
/* In the leader: fills in the claim's allocation, and returns whether it has changed the tasks' `masks`. */
bool cores_decide(spank_t spank, const struct launch *launch, struct cpus *masks, struct claim *claim);
/* In each task, if it has. */
void cores_apply(spank_t spank, const struct launch *launch, int task, const struct cpus *mask);
