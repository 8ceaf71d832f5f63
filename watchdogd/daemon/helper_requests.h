/* The effects that prebench-helper carries out, with the job's uid and gids. */
#pragma once

#include "watchdogd/daemon/job.h"

void request_sync(struct job *job, const struct sync_request *sync);
void request_save_output(struct job *job);
/* If the store does not take the record, the spool does. It fails only if the record stays in memory. */
void request_filing(struct job *job);
