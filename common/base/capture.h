/* Running a short program for its output, so that its libraries, crashes and hangs are not the caller's. */
#pragma once

#include "common/base/error.h"

/* Runs argv[0], looked up in the caller's PATH unless it has a slash, and returns its exit status. *output is
 * its standard output, which the caller frees. Past the deadline it is killed, and the result is -ETIMEDOUT.
 */
int capture(char *const *argv, char *const *environment, int deadline_ms, char **output, struct error *error);
