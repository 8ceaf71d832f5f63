#include "common/model/curve.h"

#include <math.h>

#include "common/base/text.h"

enum { RECENT_POINTS = 5 };

static const struct field point_fields[] = {FIELDS(struct point, steps, seconds), {0}};

const struct field curve_fields[] = {
    FIELDS(struct curve, unit, counter_id),
    FIELD_OF_LIST(struct curve, points, count, point_fields),
    {0},
};

bool curves_compare(const struct curve *a, const struct curve *b)
{
    return text_equal(a->unit, b->unit) && text_equal(a->counter_id, b->counter_id);
}

double curve_steps(const struct curve *curve)
{
    return curve->count ? curve->points[curve->count - 1].steps : 0;
}

/* Drops the point whose neighbours are closest in time, so that the rest stay evenly spread. */
static void thin(struct curve *curve)
{
    struct point *points = curve->points;
    size_t dropped = 1;

    for (size_t i = 2; i + 1 < curve->count; i++)
        if (points[i + 1].seconds - points[i - 1].seconds <
            points[dropped + 1].seconds - points[dropped - 1].seconds)
            dropped = i;
    for (curve->count--; dropped < curve->count; dropped++)
        points[dropped] = points[dropped + 1];
}

void curve_advance(struct curve *curve, double steps, double now_s)
{
    struct point point = {curve_steps(curve) + steps, now_s};

    if (curve->count && curve->points[curve->count - 1].seconds >= now_s)
        curve->count--;
    if (curve->count == CURVE_POINTS)
        thin(curve);
    curve->points[curve->count++] = point;
}

double curve_time_at(const struct curve *curve, double steps)
{
    if (curve->count < 2)
        return NAN;
    struct point from = curve->points[0];
    struct point to = curve->points[curve->count - 1];

    if (steps < from.steps)
        return from.seconds * steps / from.steps;
    for (size_t i = 1; i < curve->count; i++)
        if (curve->points[i].steps >= steps) {
            from = curve->points[i - 1];
            to = curve->points[i];
            break;
        }
    return from.seconds + (steps - from.steps) * (to.seconds - from.seconds) / (to.steps - from.steps);
}

double curve_steps_at(const struct curve *curve, double seconds)
{
    if (!curve->count || isnan(seconds))
        return NAN;
    for (size_t i = 0; i < curve->count; i++) {
        struct point from = i ? curve->points[i - 1] : (struct point){0};
        struct point to = curve->points[i];

        if (seconds < to.seconds)
            return i ? from.steps +
                           (to.steps - from.steps) * (seconds - from.seconds) / (to.seconds - from.seconds)
                     : 0;
    }
    return curve_steps(curve);
}

bool curve_counts_steps(const struct curve *curve)
{
    return !text_equal(curve->unit, CURVE_UNIT_LINES);
}

static double pace_since(const struct curve *curve, size_t first)
{
    if (curve->count < 2)
        return NAN;
    struct point from = curve->points[first];
    struct point to = curve->points[curve->count - 1];

    return (to.seconds - from.seconds) / (to.steps - from.steps);
}

double curve_mean_pace(const struct curve *curve)
{
    return pace_since(curve, 0);
}

double curve_recent_pace(const struct curve *curve)
{
    return pace_since(curve, curve->count > RECENT_POINTS ? curve->count - 1 - RECENT_POINTS : 0);
}
