/* The daemon's end of a job's follower: a helper with the job's uid and gids that polls the job when asked.
 */
#pragma once

#include "watchdogd/daemon/job.h"

/* Starts a follower if there is none, and has it write job->lines and poll. After a failure there is none. */
void follower_poll(struct job *job);
void follower_stop(struct job *job);
