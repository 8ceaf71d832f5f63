/* The daemon's end of a job's follower: a helper with the job's ids that looks at it when asked. */
#pragma once

#include "watchdogd/daemon/job.h"

/* Asks for a look, and has it write job->say. The answer goes to job->observation, and then to watch_seen. */
void follower_ask(struct job *job);
/* Whether an answer is owed and still worth waiting for. */
bool follower_is_busy(const struct job *job);
bool follower_is_stuck(const struct job *job);
void follower_stop(struct job *job);
