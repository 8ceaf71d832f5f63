/* Where this installation is. It is found at run time, so an installed tree can be moved. */
#pragma once

#include <stddef.h>

#include "common/base/version.h"

#define HELPER_FILE "libexec/prebench/prebench-helper"

/* The absolute path of a file below the prefix of the program or plugin that holds this code. */
int prefix_path(const char *relative, char *path, size_t size);
