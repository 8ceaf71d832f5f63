#include "common/slurm/time_limit.h"

#include <math.h>

#include "common/base/text.h"

double time_limit_round(double seconds)
{
    double unit_s = seconds > 3600 ? 300 : 60;

    return ceil(seconds / unit_s) * unit_s;
}

struct short_text time_limit_format(double seconds)
{
    long long minutes = llround(fmin(seconds, 1e12) / 60);
    struct short_text limit;

    TEXT_FORMAT(limit.text, "%lld:%02lld:00", minutes / 60, minutes % 60);
    return limit;
}
