/* The options of the sbatch, salloc or srun that has loaded the plugin. SPANK has no call for them, but these
 * commands export their table of options and its functions, unchanged from 20.11 to 26.05. Where a release
 * does not, nothing is set and nothing reads as given; the node still checks what the job got. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool slurm_options_are_known(void);
bool slurm_options_have(const char *name);
/* "" if the option was not given. */
void slurm_options_get(const char *name, char *value, size_t size);
bool slurm_options_set(const char *name, const char *value);
/* ClusterName in the command's slurm.conf, or "". */
const char *slurm_options_cluster(void);
