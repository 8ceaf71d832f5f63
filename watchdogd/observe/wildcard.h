/* A user's glob, expanded with a bound on the work, since that is done again at every poll. */
#pragma once

#include <glob.h>

#include "common/base/error.h"

enum { WILDCARD_ENTRIES_MAX = 50000 };

/* Returns -ENOENT, and leaves `error` alone, if nothing matches, and -E2BIG if it would take reading more
 * entries of folders than that. Call globfree after a failure too. One thread at a time. */
int wildcard_expand(const char *pattern, glob_t *found, struct error *error);
