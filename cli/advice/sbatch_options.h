/* How to ask Slurm for a candidate. */
#pragma once

#include "cli/advice/candidate.h"

enum { RECIPE_SIZE = 8192 };

/* In whole minutes, as Slurm counts. NAN if the candidate has no time. */
double recipe_limit_s(const struct candidate *candidate);

/* Options for sbatch, quoted for a shell. Empty if the candidate has no time, or did not run under Slurm. */
void recipe_write(const struct candidate *candidate, char text[RECIPE_SIZE]);
