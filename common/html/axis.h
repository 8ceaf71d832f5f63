/* A plot's axis: its range, and ticks at round values. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/base/duration.h"

enum { TICKS_MAX = 16 };

struct axis {
    const char *label;
    bool log;
    bool from_zero; /* of a linear axis */
    enum {
        AXIS_NUMBERS,
        AXIS_DURATIONS, /* seconds, with ticks such as 30m */
        AXIS_COUNTS,    /* whole numbers; on a log axis, powers of two */
    } unit;
};

/* Start with scale_init, include every value, then call scale_finish. */
struct scale {
    struct axis axis;
    double min, max;
    size_t tick_count;
    double ticks[TICKS_MAX];
};

void scale_init(struct scale *scale, const struct axis *axis);
/* False for NAN, for a value that is infinite or nearly so, and for one that a log axis has no place for. */
bool scale_holds(const struct scale *scale, double value);
void scale_include(struct scale *scale, double value);
/* Widens the range to round ticks. Returns false if no value was included. */
bool scale_finish(struct scale *scale);

/* From 0 at the least to 1 at the most. */
double scale_fraction(const struct scale *scale, double value);
/* With as many digits as tell the ticks apart. */
struct short_text scale_format(const struct scale *scale, double value);
