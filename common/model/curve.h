/* When a run reached which step, in bounded space. */
#pragma once

#include "common/base/fields.h"

enum { CURVE_POINTS = 48 };
#define CURVE_UNIT_LINES "lines"
/* Such steps may be retries, so they can stop a job only if its good runs have shown the same counter. */
#define CURVE_UNIT_LEARNED "learned"

struct point {
    double steps;
    double seconds;
};

/* Start from zeros. Both coordinates only rise. */
struct curve {
    char unit[32];
    /* A hash of the profile and its counter, or of a learned counter's name and the words of its line. It is
     * the same in every run of a program, and empty for lines and for the user's pattern. */
    char counter_id[17];
    size_t count;
    struct point points[CURVE_POINTS];
};
extern const struct field curve_fields[];

/* Whether both count the same steps. */
bool curves_compare(const struct curve *a, const struct curve *b);

/* The last point is always the latest; earlier ones are thinned as the run goes on. */
void curve_advance(struct curve *curve, double steps, double now_s);
double curve_steps(const struct curve *curve);

/* When the run had made so many steps; past its end, at its mean pace. NAN with fewer than two points. */
double curve_time_at(const struct curve *curve, double steps);

/* How many steps it had made by then; after its last point, all of them. NAN with no points. */
double curve_steps_at(const struct curve *curve, double seconds);

/* Whether it counts steps, and not just lines. */
bool curve_counts_steps(const struct curve *curve);

/* Seconds a step from its first point to its last, or NAN. */
double curve_mean_pace(const struct curve *curve);
/* Seconds a step over the last few points, or NAN. */
double curve_recent_pace(const struct curve *curve);
