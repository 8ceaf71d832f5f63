#include "watchdogd/progress/prefix_filter.h"

uint64_t sieve_narrow(const struct sieve *sieve, uint64_t candidates, const char *bytes, size_t length)
{
    uint64_t left = 0;

    for (size_t i = 0; i < sieve->count; i++)
        if ((candidates >> i & 1) && pattern_could_start(sieve->patterns[i], bytes, length))
            left |= UINT64_C(1) << i;
    return left;
}
