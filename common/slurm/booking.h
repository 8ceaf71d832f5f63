/* What a job asked Slurm for, so that advice can ask for the same again. */
#pragma once

#include "common/base/fields.h"

enum sharing { SHARING_UNKNOWN, SHARING_SHARED, SHARING_EXCLUSIVE };
extern const char *const sharing_names[];

/* What was asked for. An empty name or a zero is not known. Baselines take no notice of it. */
struct booking {
    char partition[64];
    char constraint[128];
    enum sharing sharing;
    int64_t tasks;
    int64_t cpus_per_task;
    double cpu_quota; /* of a container or a pod, in CPUs */
};
extern const struct field booking_fields[];
