/* --prebench-place: in sbatch and salloc, fills in from the workload's runs what the user left open. */
#pragma once

#include "spank_prebench/plugin.h"

/* It tells the user what it chose and why, or why it chose nothing. Returns whether it set an option. */
bool place_job(struct plugin *plugin, const struct settings *settings);
/* On the node, for the batch script: gives it the task count that was chosen. */
void place_correct_tasks(spank_t spank);
