/* Threads that are each pinned to one CPU. */
#pragma once

#include "common/model/calibration.h"

/* Runs `work` on the first `count` of `cores`, and waits for all. A thread that has not ended after
 * `deadline_s` is starved, and is let onto the other CPUs to end there. `shares` gets the part of its CPU
 * that each had. */
int pinned_threads_run(const struct core_speed *cores, size_t count,
                       void (*work)(void *context, size_t index), void *context, double deadline_s,
                       double *shares, struct error *error);
