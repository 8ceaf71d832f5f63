/* `prebench run`: watches and records one command, with the daemon's observer and verdict. */
#pragma once

#include "common/record.h"

/* Writes findings to standard error. Returns the command's status as a shell gives it, 124 if the command was
 * stopped for a finding, or a negative errno if it could not be started. */
int supervise(char *const *argv, const struct settings *settings, const struct calibration *calibration,
              const char *store, struct error *error);
