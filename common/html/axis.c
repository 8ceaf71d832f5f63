/* A plot's axis: its range, and ticks at round values. */
#include <math.h>

#include "common/base/text.h"
#include "common/html/plot.h"

enum { STEPS_WANTED = 6, DAY_S = 86400 };
/* Within these, no range or step overflows. */
static const double largest = 1e100;
static const double smallest = 1e-100;

static const double round_times[] = {1,   2,    5,    10,   20,   30,    60,    120,   300,
                                     600, 1200, 1800, 3600, 7200, 10800, 21600, 43200, DAY_S};

void scale_init(struct scale *scale, const struct axis *axis)
{
    *scale = (struct scale){.axis = *axis, .min = INFINITY, .max = -INFINITY};
}

bool scale_holds(const struct scale *scale, double value)
{
    return fabs(value) <= largest && (!scale->axis.log || value >= smallest);
}

void scale_include(struct scale *scale, double value)
{
    if (!scale_holds(scale, value))
        return;
    scale->min = fmin(scale->min, value);
    scale->max = fmax(scale->max, value);
}

/* The least of 1, 2, 5, 10, 20 ... that is not below the value. */
static double round_up(double value)
{
    double power = pow(10, floor(log10(value)));
    double digit = value / power - 1e-9;

    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static double round_up_in(const struct axis *axis, double value)
{
    if (axis->unit == AXIS_COUNTS)
        return axis->log ? exp2(ceil(log2(value) - 1e-9)) : round_up(fmax(value, 1));
    if (axis->unit != AXIS_DURATIONS || value <= 1)
        return round_up(value);
    for (size_t i = 0; i < COUNT_OF(round_times); i++)
        if (round_times[i] >= value)
            return round_times[i];
    return DAY_S * round_up(value / DAY_S);
}

static void tick_linear(struct scale *scale)
{
    if (scale->axis.from_zero)
        scale_include(scale, 0);
    double size = fmax(fabs(scale->min), fabs(scale->max));

    if (scale->max - scale->min <= fmax(size * 1e-12, smallest)) {
        scale->min -= size / 10;
        scale->max += size > smallest ? size / 10 : 1;
    }
    double step = round_up_in(&scale->axis, (scale->max - scale->min) / STEPS_WANTED);
    double first = floor(scale->min / step + 1e-9);
    double last = fmax(ceil(scale->max / step - 1e-9), first + 1);

    /* Adding zero turns -0 into 0. */
    for (size_t i = 0; i < TICKS_MAX && first + (double)i <= last; i++)
        scale->ticks[scale->tick_count++] = (first + (double)i) * step + 0.0;
}

static void tick_log(struct scale *scale)
{
    /* Neighbours are at least this far apart. */
    double ratio = fmax(1.4, pow(scale->max / scale->min, 1.0 / STEPS_WANTED));
    bool decades = scale->axis.unit == AXIS_NUMBERS && ratio > 2.5;
    double tick = decades ? pow(10, floor(log10(scale->min))) : round_up_in(&scale->axis, scale->min);

    for (double below = scale->min; tick > scale->min * (1 + 1e-9);) {
        below /= 1.2;
        tick = round_up_in(&scale->axis, below);
    }
    scale->ticks[scale->tick_count++] = tick;
    while (scale->tick_count < 2 || (tick < scale->max * (1 - 1e-9) && scale->tick_count < TICKS_MAX)) {
        tick = decades ? tick * pow(10, ceil(log10(ratio))) : round_up_in(&scale->axis, tick * ratio);
        scale->ticks[scale->tick_count++] = tick;
    }
}

bool scale_finish(struct scale *scale)
{
    if (scale->min > scale->max)
        return false;
    (scale->axis.log ? tick_log : tick_linear)(scale);
    scale->min = scale->ticks[0];
    scale->max = scale->ticks[scale->tick_count - 1];
    return true;
}

double scale_fraction(const struct scale *scale, double value)
{
    if (scale->axis.log)
        return log(value / scale->min) / log(scale->max / scale->min);
    return (value - scale->min) / (scale->max - scale->min);
}

struct short_text scale_format(const struct scale *scale, double value)
{
    double size = fmax(fabs(scale->min), fabs(scale->max));
    double step = scale->ticks[1] - scale->ticks[0];
    int digits = scale->axis.log ? 4 : (int)fmin(15, fmax(4, ceil(log10(size / step)) + 1));
    struct short_text out;

    /* A duration's short form has two units, which ticks that are close together would not differ in. */
    if (scale->axis.unit == AXIS_DURATIONS && value >= 0.001 && (scale->axis.log || size / step <= 40))
        return duration_format(value);
    if (fabs(value) >= 1e4 && fabs(value) < 1e7)
        digits = (int)fmax(digits, 7);
    TEXT_FORMAT(out.text, "%.*g%s", digits, value,
                scale->axis.unit == AXIS_DURATIONS && value != 0 ? "s" : "");
    return out;
}
