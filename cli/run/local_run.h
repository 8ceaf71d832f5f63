/* `prebench run`: watches and records one command, with the daemon's observer and verdict. */
#pragma once

#include "common/model/record.h"

struct local_run {
    char *const *argv;
    const struct settings *settings;
    const struct calibration *calibration;
    const char *store;
    const char *environment; /* NULL to find it out */
    struct record *record;   /* gets the run's, if the command could be started */
};

/* Writes findings to standard error. Returns the command's status as a shell gives it, 124 if the command was
 * stopped by us, or a negative errno if it could not be started. */
int supervise(const struct local_run *request, struct error *error);
