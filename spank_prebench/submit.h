/* The plugin in sbatch, salloc and srun. */
#pragma once

#include "spank_prebench/plugin.h"

/* Tell the node what only the command can know: the option with which the user chose a binding of their own,
 * and that whole nodes were asked for. The prefix carries them through --export=NONE. */
#define OWN_BINDING_VARIABLE "SLURM_PREBENCH_OWN_BINDING"
#define WHOLE_NODES_VARIABLE "SLURM_PREBENCH_WHOLE_NODES"

/* Once all options are read: asks for the allocation that the settings need, and tells the user of options
 * that the policy will overrule. The node checks again, and decides. */
void submit_prepare(const struct plugin *plugin);
