/* Memory bandwidth and latency. */
#pragma once

#include "common/model/calibration.h"
#include "spank_prebench/calibration/kernel.h"

/* Sets the memory figures, with at most `max_bytes` of arrays. `gentle` uses one core, briefly, and leaves
 * the bandwidth of all together unknown. A wrong result gives -EDOM; any other failure leaves them unknown.
 */
int memory_measure(const struct kernel *kernel, size_t max_bytes, bool gentle,
                   struct measurement *measurement, struct error *error);
