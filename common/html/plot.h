/* Plots as inline SVG, for a page of html.h. Every text is escaped, and a NULL one is left out. */
#pragma once

#include <stdio.h>

#include "common/html/axis.h"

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
