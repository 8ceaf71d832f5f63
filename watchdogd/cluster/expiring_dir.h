/* Flat, private folders that are filled for a while and then thrown away whole. */
#pragma once

#include "common/base/error.h"

/* Returns a descriptor of the folder `name` in `parent`. Whoever makes a new one also removes some of those
 * that nobody has written to for `keep_s`. */
int expiring_dir_open(int parent, const char *name, double keep_s, struct error *error);
