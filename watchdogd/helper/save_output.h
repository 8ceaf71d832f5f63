/* Saves an attempt's output before a rerun truncates it. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

/* Copies `path` to PATH.attempt-N, or to PATH.attempt-N.2 and so on if another file has that name, and leaves
 * the original. Past `limit_bytes` it keeps the head and the tail. Holes stay holes. Returns 0 with the
 * copy's name in `copy`, -ENOENT if the file has gone, or -ENOSPC if the copy would use more than half of the
 * free space. A failure leaves no partial copy. It can safely be repeated with the same `run`, the run's id.
 */
int save_output(const char *path, const char *run, int64_t attempt, int64_t limit_bytes, char *copy,
                size_t size, struct error *error);
