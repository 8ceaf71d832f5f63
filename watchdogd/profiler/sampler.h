/* The half of the profiler that keeps the daemon's rights. It opens no file of the user's, and passes each
 * sample to the collector. */
#pragma once

#include "common/ipc/profiler_request.h"
#include "watchdogd/stacks/stacks.h"

/* What the collector gets: one packet is a struct sample, cut to its stack's length, or else this, which asks
 * for the profile to be stored. */
struct flush {
    struct stacks_head head;
    bool deserted; /* the job has no process here just now */
};

/* Samples until the time is up, `control` ends, or the job has long had no process here. */
int sampler_run(struct profiler_request *request, uid_t uid, int control, int collector, struct error *error);
