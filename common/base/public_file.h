/* Files that one account writes and all read. */
#pragma once

#include "common/base/error.h"

/* Like file_save_json, but the file is readable by all from the moment that it has its name. */
int public_save_json(int dir, const char *name, const json_t *object, struct error *error);
