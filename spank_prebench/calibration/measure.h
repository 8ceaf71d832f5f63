/* One measurement, and the second one that must agree before a node is called slow. */
#pragma once

#include "common/store/node_records.h"

/* Measures and compares; if that looks bad, does so again after a pause. */
int measure_and_judge(const struct calibration_request *request, const struct node_description *node,
                      const struct peers *peers, struct measurement *measurement, struct error *error);
