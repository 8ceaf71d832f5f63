/* Where `prebench run` finds itself: a machine, a container or a pod. */
#pragma once

#include "common/model/allocation.h"
#include "common/model/record.h"

/* Fills in the record's names and configuration, and the CPUs that the command has, within any quota. */
void run_environment_describe(struct record *record, struct allocation *allocation);

/* "kubernetes", "container", or NULL on a host. */
const char *run_environment_name(void);
