/* Where a job's events go, beyond its record and its output. */
#pragma once

#include "watchdogd/daemon/job.h"

/* Queues the event for mail, webhooks and the incident log, as the policy says. */
void dispatch_queue(struct job *job, const struct event *event);
/* The daemon's log, its metrics and the policy's command. */
void dispatch_announce(struct job *job, const struct event *event);
/* Tells the incident log how a run that had an incident has ended. */
void dispatch_end(struct job *job);
