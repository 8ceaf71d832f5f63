/* The plugin in sbatch, salloc and srun. */
#pragma once

#include "spank_prebench/plugin.h"

/* Tells the user at once of options that the policy will overrule. The node checks again, and decides. */
void submit_check(const struct plugin *plugin);
