/* The one place that calls hwloc. */
#pragma once

#include <hwloc.h>
#include <stdio.h>

/* Prints a loaded topology as topology_parse reads it. */
void survey_print(hwloc_topology_t machine, FILE *to);
