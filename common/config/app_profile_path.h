/* Where application profiles are, and which names they offer. */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "common/base/error.h"

enum { APP_PROFILE_NAME_SIZE = 32, APP_PROFILE_FOLDERS_MAX = 4 };
#define APP_PROFILE_SUFFIX ".profile"

/* The installation's, the site's and the user's own, in that order: a later profile replaces an earlier one
 * of the same name. The user's is below $HOME, or else below the account's home. Returns their number. */
size_t app_profile_folders(char folders[APP_PROFILE_FOLDERS_MAX][PATH_MAX]);

/* Checks that `name` is auto, generic or that of a profile. The message lists the valid names. */
int app_profile_check_name(const char *name, struct error *error);
/* Checks that `name` is a built-in counter of steps, or a counter of one of the caller's profiles. */
int app_profile_check_counter(const char *name, struct error *error);
