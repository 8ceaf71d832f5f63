/* What advice needs of a run beyond its configuration: how to ask for the same again, and if it was whole. */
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

/* Zeros for an ordinary run. */
struct trial {
    bool cut_short;      /* while it was making progress; its outcome is "stopped", so it feeds no baseline */
    char sweep[24];      /* the id of the sweep that submitted it */
    char options[256];   /* for sbatch, which that sweep gave to all its trials */
    int64_t total_steps; /* of a whole run, if the user said */
};
extern const struct field trial_fields[];
