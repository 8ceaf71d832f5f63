/* Which of the policy's channels hear of an event, and what the site's folder learns of it. */
#pragma once

#include "watchdogd/daemon/job.h"

/* `event` is the last of the job's record. Call it before the job is saved: after a crash in between, the
 * event comes again and is known. */
void dispatch_event(struct job *job, const struct event *event);
/* Brings the run's case up to date with how it ended. It can safely be repeated. */
void dispatch_end(struct job *job);
