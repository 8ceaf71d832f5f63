/* Time limits as sbatch takes them. */
#pragma once

#include "common/base/duration.h"

/* Rounds up to whole minutes, as Slurm counts; and above an hour, to five minutes. */
double time_limit_round(double seconds);
/* "2:55:00" */
struct short_text time_limit_format(double seconds);
