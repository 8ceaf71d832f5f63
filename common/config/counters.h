/* The names under which a run's steps can be counted. */
#pragma once

#include "common/base/error.h"

/* Fails unless the name is built in, or a counter of one of the caller's profiles. */
int counters_check_name(const char *name, struct error *error);
