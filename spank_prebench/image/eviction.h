/* Which images are in use, and making room among those that we loaded. */
#pragma once

#include "spank_prebench/image/storage.h"

/* Marks the image as used now, and as in use for as long as Slurm knows the job. Hold use.lock. */
int lease_take(const struct storage *storage, const char *id, int64_t job_id, struct error *error);

/* Removes what ended jobs have left, and then the least recently used of our images until they fit in
 * `max_bytes`. An image that is leased, or that a container uses, stays whatever the limit. */
int evict(const struct storage *storage, int64_t max_bytes, struct error *error);
