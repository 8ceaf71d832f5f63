/* How to ask Slurm for a candidate. */
#pragma once

#include "cli/advice/candidate.h"

enum { SBATCH_OPTIONS_SIZE = 8192 };

/* In whole minutes, as Slurm counts. NAN if the candidate has no time. */
double sbatch_options_limit_s(const struct candidate *candidate);

/* Options for sbatch, quoted for a shell. Empty if the candidate has no time, or did not run under Slurm. */
void sbatch_options_write(const struct candidate *candidate, char text[SBATCH_OPTIONS_SIZE]);
