/* What kind of machine this is. */
#pragma once

#include <stddef.h>

/* Nodes of one class share baselines. The class is the CPU's model. */
void node_class(char *name, size_t size);
void node_class_from_cpuinfo(const char *cpuinfo, char *name, size_t size);
