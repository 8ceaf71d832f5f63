/* EFFECT_FIND_NODES: gathers what the site's records and Slurm say of the other nodes, and sets
 * job->exclusions. */
#pragma once

#include "watchdogd/daemon/job.h"

void node_search_begin(struct job *job);
