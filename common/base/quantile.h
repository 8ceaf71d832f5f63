/* Order statistics. */
#pragma once

#include <stddef.h>

/* Sorts `values`, which hold no NAN, and interpolates: 0 gives the least, 0.5 the median. NAN if empty. */
double quantile(double *values, size_t count, double fraction);
