/* A profile's time by labels and by function. */
#pragma once

#include "watchdogd/stacks/selection.h"

/* A new array, the busiest group first. `keys` is NULL-terminated, and may be empty. Each group is
 * {"labels", "samples", "cpu_s", "off_cpu_s", "functions": [{"function", "cpu_s", "off_cpu_s"}]}, where a
 * sample's time goes to its innermost user function. */
json_t *breakdown_compute(const struct selection *selection, const char *const *keys);
/* With the leading functions of each group. */
void breakdown_write(FILE *to, const json_t *groups);
