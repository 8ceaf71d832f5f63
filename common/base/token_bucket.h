/* A limit on how often something may happen: `burst` times at once, and `per_s` times a second after that. */
#pragma once

#include <math.h>
#include <stdbool.h>

/* Start from zeros, which is a full bucket. */
struct token_bucket {
    double used;
    double stamp_s;
};

/* Whether a token is left. To take it, add 1 to `used`. */
static inline bool token_bucket_has(struct token_bucket *bucket, double burst, double per_s, double now_s)
{
    bucket->used = fmax(0, bucket->used - (now_s - bucket->stamp_s) * per_s);
    bucket->stamp_s = now_s;
    return bucket->used + 1 <= burst;
}
