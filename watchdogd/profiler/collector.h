/* The two halves of the profiler: the sampler has the daemon's rights, and the collector the user's. */
#pragma once

#include "common/ipc/profiler_request.h"
#include "watchdogd/stacks/stacks.h"

/* Takes packets from `sampler` until that ends. Bodies for export go to `daemon`. */
int collector_run(const struct profiler_request *request, int sampler, int daemon, struct error *error);

/* The job, node, user, group and account. It asks the name service, so it can block. */
void labels_of_job(const struct profiler_request *request, json_t *labels);

/* A new object with a process's name, pid, step and rank, and those of its variables that `globs` names. Of a
 * process that has gone, only the name is known. */
json_t *labels_of_process(int64_t pid, const char *name, const char *globs);
/* The same from an environment, whose entries each end in a NUL. */
void labels_from_environment(const char *environment, size_t length, const char *globs, json_t *labels);

/* What the collector gets: one packet is a struct sample, cut to its stack's length, or else this, which asks
 * for the profile to be stored. */
struct flush {
    struct stacks_head head;
    bool deserted; /* the job has no process here just now */
};

/* Samples until the time is up, `control` ends, or the job has long had no process here. */
int sampler_run(struct profiler_request *request, uid_t uid, int control, int collector, struct error *error);
