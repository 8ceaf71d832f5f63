/* Stacks as flamegraph.pl and speedscope read them. */
#pragma once

#include "watchdogd/stacks/selection.h"

/* A line for each stack: the values of `keys` (NULL-terminated) as KEY=VALUE, the process, its functions, and
 * the kernel's with _[k]. The count is of sampling periods, so time off the CPU weighs as much as time on it.
 */
void folded_write(FILE *to, const struct selection *selection, const char *const *keys);
