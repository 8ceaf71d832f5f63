/* Whether the caller can create, write and sync a file in a job's folders. */
#pragma once

#include "common/base/error.h"

/* Probes each folder of the array at the same time, and waits no longer than `deadline_s`. Returns a new
 * array of objects with "path", "metadata_ms", "write_ms", "fsync_ms" and, if something is wrong, "note". */
json_t *dir_probe(const json_t *paths, double deadline_s);
