/* Tells from a line's first four bytes which of up to 64 anchored patterns could match it. Most lines of a
 * log then meet no pattern at all. The answers come from the patterns themselves, and are cached as they are
 * needed. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "common/base/pattern.h"

enum { PREFIX_FILTER_PATTERNS = 64, PREFIX_FILTER_SLOT_BITS = 10 };

struct prefix_filter_slot {
    uint32_t start;
    uint64_t candidates;
};

/* Start from zeros, and add all patterns before the first look-up. It does not own them. */
struct prefix_filter {
    size_t count;
    const struct pattern *patterns[PREFIX_FILTER_PATTERNS];
    bool knows_byte[256];
    uint64_t by_byte[256];
    struct prefix_filter_slot slots[1 << PREFIX_FILTER_SLOT_BITS];
};

uint64_t prefix_filter_narrow(const struct prefix_filter *filter, uint64_t candidates, const char *bytes,
                              size_t length);

/* A bit for each pattern. The line is not empty, and holds no NUL. */
static inline uint64_t prefix_filter_candidates(struct prefix_filter *filter, const char *line, size_t length)
{
    unsigned char first = (unsigned char)line[0];
    uint32_t start = 0;

    if (!filter->knows_byte[first]) {
        filter->knows_byte[first] = true;
        filter->by_byte[first] = prefix_filter_narrow(filter, UINT64_MAX, line, 1);
    }
    if (!filter->by_byte[first] || length < sizeof(start))
        return filter->by_byte[first];
    memcpy(&start, line, sizeof(start));
    struct prefix_filter_slot *slot = &filter->slots[(start * 0x9e3779b1U) >> (32 - PREFIX_FILTER_SLOT_BITS)];

    if (slot->start != start)
        *slot = (struct prefix_filter_slot){
            start, prefix_filter_narrow(filter, filter->by_byte[first], line, sizeof(start))};
    return slot->candidates;
}
