/* Sums by name, in a JSON object. */
#pragma once

#include "common/base/cleanup.h"

void counter_map_add(json_t *counters, const char *name, double amount);
double counter_map_get(const json_t *counters, const char *name);
/* The names by falling sum, then in version order, then NULL. The caller frees the array, which is NULL
 * without memory. */
const char **counter_map_ranking(json_t *counters);
