/* Text files that people write, whatever their editor made of them. */
#pragma once

#include "common/base/error.h"

/* Reads a file ("-" is standard input) as one string with LF line ends and no byte-order mark. UTF-16 with a
 * mark is converted, and no-break spaces become spaces. The caller frees *text. */
int textfile_load(const char *path, size_t max, char **text, struct error *error);
