#include "common/model/extrapolation.h"

#include <math.h>

#include "common/base/text.h"

/* A script's preamble is new lines too, but they come at once. */
enum { POLLS_AT_LINES = 6 };

/* Over the later half of its steps: the first ones warm up, and before them the curve holds inner counters.
 */
double extrapolation_pace_s(const struct record *record)
{
    const struct curve *curve = &record->curve;
    double steps = curve_steps(curve);

    if (curve->count < 2)
        return NAN;
    const struct point *from = &curve->points[curve->count - 2];

    while (from > curve->points && steps - from[-1].steps <= record->position.step / 2)
        from--;
    if (!(steps > from->steps && steps - from->steps < record->position.step))
        return NAN;
    return (curve->points[curve->count - 1].seconds - from->seconds) / (steps - from->steps);
}

bool extrapolation_is_due(const struct record *record, const struct settings *settings)
{
    const struct stop_after *stop = &settings->stop_after;
    const struct position *position = &record->position;

    /* No policy may end a healthy job. */
    if (settings->origin[SETTING_STOP_AFTER] != ORIGIN_USER ||
        (stop->counter[0] && !text_equal(stop->counter, position->counter)) ||
        (text_equal(position->counter, "new_line") && record->curve.count < POLLS_AT_LINES))
        return false;
    return position->step >= (double)stop->steps && !(position->step >= position->total) &&
           extrapolation_pace_s(record) > 0;
}

void extrapolation_describe(const struct record *record, char *line, size_t size)
{
    text_format(line, size, "this trial is cut short at %s %.0f, as was asked, and feeds no baseline",
                record->position.counter, record->position.step);
}

double extrapolate(const struct record *record, double total_steps)
{
    double pace_s = extrapolation_pace_s(record);

    if (!(pace_s > 0 && total_steps >= record->position.step))
        return NAN;
    /* The curve's clock stands still while containers start. */
    return fmax(record->startup_s, 0) + record->curve.points[record->curve.count - 1].seconds +
           (total_steps - record->position.step) * pace_s;
}
