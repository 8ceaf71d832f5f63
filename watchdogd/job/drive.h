/* Drives a run outside Slurm, where every effect can be carried out at once. */
#pragma once

#include "watchdogd/job/machine.h"

/* Carries out one effect. `answer` says that it went well, with nothing to report; for EFFECT_POLL the
 * handler must give it an observation. What it points to must last until job_drive returns. */
typedef void effect_handler(void *context, const struct job_effect *effect, struct job_input *answer);

/* Gives the machine `input` and then each answer, at the same time, until nothing is left to do. */
void job_drive(struct job_model *job, const struct job_input *input, effect_handler *handler, void *context);
