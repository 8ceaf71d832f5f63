/* `time_limit`: at its pace, the run will not end within its Slurm time limit. This never stops a job. */
#pragma once

#include "watchdogd/verdict/verdict.h"

/* `limit_s` is on the run's clock, and `asked_s` is the limit as Slurm states it. The notice's kind is empty
 * unless the run is clearly too late. */
struct notice time_limit_notice(const struct verdict_input *input, const struct verdict *verdict,
                                double limit_s, double asked_s);
