/* The rest of a requeue, once the job is held: wait for its processes to go, keep its output, and release it.
 * The hold is needed because a rerun truncates the output. Any of these may free the job. */
#pragma once

#include "watchdogd/daemon/job.h"

void requeue_drain(struct job *job);
void requeue_release(struct job *job);
/* Goes on from the phase that an earlier daemon had reached, once the controller says that the job still
 * waits. */
void requeue_resume(struct job *job);
