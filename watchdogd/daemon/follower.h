/* The daemon's end of a job's follower: a helper with the job's uid and gids that polls the job when asked.
 */
#pragma once

#include "watchdogd/daemon/job.h"

/* Starts a follower if there is none, and has it write job->lines and poll. After a failure there is none. */
void follower_poll(struct job *job);
/* Has the follower serve a helper's "file" request and end, which saves the start of a helper. `done` then
 * gets what helper_request would give it. Returns false if there is no follower that could. */
bool follower_file(struct job *job, json_t *request, double timeout_s, child_done *done);
void follower_stop(struct job *job);
