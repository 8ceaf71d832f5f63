/* Multiply-add throughput, on all cores at once. */
#pragma once

#include "common/model/calibration.h"
#include "spank_prebench/calibration/kernel.h"

/* Sets each core's `gflops`, `share` and `steadiness`. A wrong result gives -EDOM, and names the CPU. */
int flops_measure(const struct kernel *kernel, struct measurement *measurement, struct error *error);
