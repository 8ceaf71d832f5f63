#include "common/model/trial.h"

const struct field trial_fields[] = {
    FIELDS(struct trial, cut_short, sweep, options, total_steps),
    {0},
};
