/* Whether two candidates differ by more than repeats of one do. */
#pragma once

#include "cli/advice/candidate.h"

/* The scatter of repeats, pooled over candidates. It is of logarithms, so that short and long runs pool. */
struct noise {
    double squares;
    int64_t degrees_of_freedom; /* zero if nothing was run twice */
};

/* Without repeats, a difference counts from this ratio on: good repeats are known to differ by a quarter. */
#define NOISE_ASSUMED 1.25

void noise_add(struct noise *noise, const struct candidate *candidate);
/* The standard deviation of one run as a share of its time, or NAN. */
double noise_spread(const struct noise *noise);
/* Whether chance could explain this ratio between a figure of `a` and that of `b`, by Student's t at 95%. */
bool noise_explains(const struct noise *noise, const struct candidate *a, const struct candidate *b,
                    double ratio);
