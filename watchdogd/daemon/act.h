/* Acting on a finding: check once more, say so, write the intent down, and run Slurm's command. */
#pragma once

#include "watchdogd/daemon/job.h"

/* The event for a warning or an action, as things stand for this job. */
void act_decide(struct job *job, enum kind kind, const struct finding *finding, enum level level,
                struct event *event);

/* It goes on from job_proceed. */
void act_begin(struct job *job, enum kind kind);
/* Finds out whether an earlier daemon's command took effect, and goes on from there. */
void act_resume(struct job *job);
