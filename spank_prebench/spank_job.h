/* What slurmstepd tells of a step. What is unknown is zero or empty. The variables are the user's to set. */
#pragma once

#include <slurm/spank.h>
#include <stddef.h>
#include <stdint.h>

uint32_t job_item(spank_t spank, spank_item_t which);
void job_text(spank_t spank, const char *variable, char *to, size_t size);
int64_t job_number(spank_t spank, const char *variable);
/* Slurm owns both lists, which end with NULL. Setting a variable moves the second. */
char **job_argv(spank_t spank);
char **job_variables(spank_t spank);
/* They take the spank_t, and fit a struct environment. NULL stands for no variable. */
const char *job_get(void *spank, const char *name);
void job_set(void *spank, const char *name, const char *value);

/* How many cores S_JOB_ALLOC_CORES or S_STEP_ALLOC_CORES lists. Their numbers are Slurm's own. */
int job_cores(spank_t spank, spank_item_t which);
/* The step's CPUs on this node. */
int job_cpus(spank_t spank);
