/* Acting on a finding: check once more, say so, write the intent down, and run Slurm's command. */
#pragma once

#include "watchdogd/daemon/job.h"
#include "watchdogd/job/decision.h"

struct circumstances act_circumstances(struct job *job);

/* The event for a warning or an action, as things stand for this job. */
void act_decide(struct job *job, enum kind kind, const struct finding *finding, enum level level,
                struct event *event);

/* Whether job->state.intent is to requeue the job, held or not. */
bool act_is_requeue(const struct job *job);

/* It goes on from job_proceed. */
void act_begin(struct job *job, enum kind kind);
/* Announces and takes the action in job->state.intent. */
void act_carry_out(struct job *job);
/* Finds out whether a command that was sent earlier took effect, and goes on from there. */
void act_resume(struct job *job);
