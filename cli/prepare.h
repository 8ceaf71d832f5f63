/* What the plugin does before a job, for `prebench run`. */
#pragma once

#include "common/config/settings.h"

/* Checks the CPU, and binds this process and sets its variables for the command to inherit. It prints what it
 * finds, and returns false if the command must not start. */
bool prepare_command(char *const *argv, const struct settings *settings);
