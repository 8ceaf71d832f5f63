/* What advice needs of a run beyond its configuration: how to ask for the same again, and if it was whole. */
#pragma once

#include "common/slurm/booking.h"

/* Zeros for an ordinary run. */
struct trial {
    bool cut_short;      /* while it was making progress; its outcome is "stopped", so it feeds no baseline */
    char sweep[24];      /* the id of the sweep that submitted it */
    char options[256];   /* for sbatch, which that sweep gave to all its trials */
    int64_t total_steps; /* of a whole run, if the user said */
};
extern const struct field trial_fields[];
