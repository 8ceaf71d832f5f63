#include "common/model/trial.h"

const struct field trial_fields[] = {
    FIELD(struct trial, cut_short),
    FIELD(struct trial, sweep),
    FIELD(struct trial, options),
    FIELD(struct trial, total_steps),
    {0},
};
