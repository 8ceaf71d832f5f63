/* What the daemon tells the helper that signals a batch script. */
#pragma once

#include "common/linux/process.h"

struct signal_request {
    int64_t job_id;
    struct process_id stepd; /* the script's */
    char cgroups[2048];
    int64_t signal;
    double after_s;  /* the script has so long to end by itself, and then needs no signal */
    bool checkpoint; /* the signal tells programs to save; or with after_s, they have had that signal */
};
extern const struct field signal_request_fields[];
