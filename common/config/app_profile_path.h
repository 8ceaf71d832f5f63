/* Where application profiles are. */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "common/base/error.h"

enum { PROFILE_NAME_SIZE = 32, PROFILE_FOLDERS_MOST = 4 };
#define PROFILE_SUFFIX ".profile"

/* The installation's, the site's and the user's own, in that order: a later profile replaces an earlier one
 * of the same name. The user's is below $HOME, or else below the account's home. Returns their number. */
size_t profile_folders(char folders[PROFILE_FOLDERS_MOST][PATH_MAX]);

/* Checks that `name` is auto, generic or that of a profile. The message lists the valid names. */
int profile_check_name(const char *name, struct error *error);
