/* The daemon's log: the journal under systemd, standard error otherwise. */
#pragma once

#include <syslog.h>

#include "common/base/cleanup.h"

void log_open(void);
void log_write(int priority, const char *format, ...) PRINTF(2, 3);
/* `fields` has texts and whole numbers by their names in the journal; elsewhere they are left out. */
void log_with_fields(int priority, const char *message, json_t *fields);
/* For a callback that hears of faults. */
void log_fault(const char *message);
