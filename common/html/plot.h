/* Plots as inline SVG, for a page of html.h. Every text is escaped, and a NULL one is left out. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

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

/* A value that its axis cannot hold, such as NAN, is left out and breaks the line. */
struct plot_series {
    const char *name; /* in the legend */
    enum {
        PLOT_LINE,
        PLOT_LINE_POINTS,
        PLOT_GUIDE, /* dashed and grey, for comparison; it takes no colour from the others */
    } style;
    size_t count;
    const double *x, *y;
    const double *low, *high; /* optional: a bar through each point */
};

/* The area between two curves. */
struct plot_band {
    const char *name;
    size_t count;
    const double *x, *low, *high;
};

/* A line across the plot. The axis is widened to show it. */
struct plot_mark {
    const char *label;
    double at;
    bool vertical;
    const char *tone; /* "good", "warn" or "bad" */
};

struct plot {
    const char *title;
    struct axis x, y;
    const struct plot_series *series;
    size_t series_count;
    struct plot_band band;
    const struct plot_mark *marks;
    size_t mark_count;
};

/* Writes a <figure>. With no point to show, it writes nothing and returns false. */
bool plot_write(FILE *to, const struct plot *plot);
