/* A measurement against the node's class and its own past. These are pure functions. */
#pragma once

#include "common/model/node_record.h"

/* For a fine measurement, sets `relative`, and makes it slow, with the reason, if it falls short. */
void comparison_judge(struct calibration *calibration, const struct node_description *node,
                      const struct peers *peers);

/* Its median core as a part of the class's, or of its own past's; NAN without comparable measurements. */
double comparison_with_class(const struct calibration *calibration, const struct node_description *node,
                             const struct peers *peers);
double comparison_with_past(const struct calibration *calibration, const struct node_description *node,
                            const struct peers *peers);
