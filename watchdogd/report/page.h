/* A job's report as one page that stands alone. */
#pragma once

#include "watchdogd/report/report_data.h"

/* "-" is standard output. */
int page_save(const char *path, const char *job, const struct report_data *runs, struct error *error);
