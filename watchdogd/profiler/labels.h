/* What a sample is labelled with. Use it with the user's uid and gid. */
#pragma once

#include "common/ipc/profiler_request.h"

/* The job, node, user, group and account. It asks the name service, so it can block. */
void labels_of_job(const struct profiler_request *request, json_t *labels);

/* A new object with a process's name, pid, step and rank, and those of its variables that `globs` names. Of a
 * process that has gone, only the name is known. */
json_t *labels_of_process(int64_t pid, const char *name, const char *globs);
/* The same from an environment, whose entries each end in a NUL. */
void labels_from_environment(const char *environment, size_t length, const char *globs, json_t *labels);
