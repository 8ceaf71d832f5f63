/* The half of the profiler that has the user's uid and gid: it unwinds and names the samples, and stores
 * them. */
#pragma once

#include "common/ipc/profiler_request.h"

/* Takes packets from `sampler` until that ends. Bodies for export go to `daemon`. */
int collector_run(const struct profiler_request *request, int sampler, int daemon, struct error *error);
