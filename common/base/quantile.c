#include "common/base/quantile.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double quantile(double *values, size_t count, double fraction)
{
    if (!count)
        return NAN;
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position;

    qsort(values, count, sizeof(*values), ascending);
    if (below + 1 >= count)
        return values[count - 1];
    return values[below] + (position - (double)below) * (values[below + 1] - values[below]);
}
