/* Requeues a batch job, before it has started, away from a node that lacks a feature it needs or that is
 * slow. Its task waits meanwhile. If the job cannot move, the task is told why and goes on, or is refused. */
#pragma once

#include "watchdogd/daemon/job.h"

bool relocate_is_wanted(const struct job *job);
/* It goes on from job_proceed. */
void relocate_begin(struct job *job);
/* Lets a task go that is still waiting. */
void relocate_end(struct job *job);
