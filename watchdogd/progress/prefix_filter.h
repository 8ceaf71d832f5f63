/* Tells from a line's first four bytes which of up to 64 anchored patterns could match it. Most lines of a
 * log then meet no pattern at all. The answers come from the patterns themselves, and are cached as they are
 * needed. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "common/base/pattern.h"

enum { SIEVE_PATTERNS = 64, SIEVE_SLOT_BITS = 10 };

struct sieve_slot {
    uint32_t start;
    uint64_t candidates;
};

/* Start from zeros, and add all patterns before the first look-up. It does not own them. */
struct sieve {
    size_t count;
    const struct pattern *patterns[SIEVE_PATTERNS];
    bool knows_byte[256];
    uint64_t by_byte[256];
    struct sieve_slot slots[1 << SIEVE_SLOT_BITS];
};

uint64_t sieve_narrow(const struct sieve *sieve, uint64_t candidates, const char *bytes, size_t length);

/* A bit for each pattern. The line is not empty, and holds no NUL. */
static inline uint64_t sieve_candidates(struct sieve *sieve, const char *line, size_t length)
{
    unsigned char first = (unsigned char)line[0];
    uint32_t start = 0;

    if (!sieve->knows_byte[first]) {
        sieve->knows_byte[first] = true;
        sieve->by_byte[first] = sieve_narrow(sieve, UINT64_MAX, line, 1);
    }
    if (!sieve->by_byte[first] || length < sizeof(start))
        return sieve->by_byte[first];
    memcpy(&start, line, sizeof(start));
    struct sieve_slot *slot = &sieve->slots[(start * 0x9e3779b1U) >> (32 - SIEVE_SLOT_BITS)];

    if (slot->start != start)
        *slot = (struct sieve_slot){start, sieve_narrow(sieve, sieve->by_byte[first], line, sizeof(start))};
    return slot->candidates;
}
