#include "watchdogd/progress/prefix_filter.h"

uint64_t prefix_filter_narrow(const struct prefix_filter *filter, uint64_t candidates, const char *bytes,
                              size_t length)
{
    uint64_t left = 0;

    for (size_t i = 0; i < filter->count; i++)
        if ((candidates >> i & 1) && pattern_could_start(filter->patterns[i], bytes, length))
            left |= UINT64_C(1) << i;
    return left;
}
