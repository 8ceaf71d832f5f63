/* `slow`: steps that take much longer than the baseline's at the same place in the run. */
#include <math.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "watchdogd/verdict/rules.h"

/* A run is slow if its steps take this many times as long, and it has so lost a share of its usual time. */
static const double slow_factor = 1.7;
static const double warn_share = 0.3;
static const double act_share = 0.5;
/* Steps lag if they take this many times as long. A share of the work in a slow time must lag. */
static const double lagging_factor = 1.3;
static const double lagging_share = 0.4;
/* This many times the limit. */
static const double far_too_slow = 1.5;
/* By how much the pace of a part of a run can be wrong. */
static const double noise_factor = 1.25;
/* A rerun waits in the queue and may be slow too, and one or two good runs are weaker evidence than more. */
static const double rerun_margin = 1.5;
static const double rerun_margin_of_few = 2;

double slow_limit(const struct baseline *baseline)
{
    return slow_factor * (1 + baseline->pace_spread) * baseline->node_factor;
}

/* The point since which the run has lagged most. */
static size_t lagging_since(const struct estimate *estimate, double lagging)
{
    size_t last = estimate->own->count - 1;
    size_t first = last;
    double most_s = 0;

    for (size_t from = last; from-- > 0;) {
        struct stretch stretch = pace_stretch(estimate, from, last);

        if (stretch.seconds - lagging * stretch.usual_s > most_s) {
            most_s = stretch.seconds - lagging * stretch.usual_s;
            first = from;
        }
    }
    return first;
}

/* How far the whole run is behind for certain. When the baseline was between two of its points is not known.
 */
static double behind_s(const struct estimate *estimate)
{
    const struct curve *usual = estimate->usual;
    struct point last = estimate->own->points[estimate->own->count - 1];

    if (!estimate->places_match)
        return INFINITY;
    for (size_t i = 0; i < usual->count; i++)
        if (usual->points[i].steps >= last.steps)
            return last.seconds - usual->points[i].seconds;
    return last.seconds - curve_time_at(usual, last.steps);
}

/* The number of lines depends on much else than the work, and not all steps scale alike between nodes. */
static bool is_same_work(const struct verdict_input *input, const struct estimate *estimate)
{
    const struct baseline *baseline = input->baseline;

    return (baseline_can_act(input) || (baseline->pace_only && input->settings->workload[0])) &&
           curve_counts_steps(estimate->usual) && !baseline->borrowed && !baseline->may_be_partial;
}

/* Two pauses with healthy steps between them are no slow time. */
static bool lags_throughout(const struct estimate *estimate, size_t first, double lagging)
{
    size_t last = estimate->own->count - 1;
    double lagging_s = 0;

    for (size_t i = first; i < last; i++) {
        struct stretch one = pace_stretch(estimate, i, i + 1);

        lagging_s += stretch_slowdown(one) >= lagging ? one.usual_s : 0;
    }
    return lagging_s >= lagging_share * pace_stretch(estimate, first, last).usual_s;
}

static void judge_steps(const struct verdict_input *input, const struct estimate *estimate,
                        struct finding *finding)
{
    const struct baseline *baseline = input->baseline;
    double usual_s = fmax(baseline->typical_s, baseline->reference_s) * (1 + baseline->pace_spread);

    if (behind_s(estimate) < warn_share * usual_s)
        return;
    double lagging = lagging_factor * baseline->node_factor;
    size_t first = lagging_since(estimate, lagging);
    size_t last = estimate->own->count - 1;
    struct stretch whole = pace_stretch(estimate, first, last);
    struct stretch steady = pace_without_worst(estimate, first);
    double latest =
        stretch_slowdown(pace_stretch(estimate, pace_recent_point(input, estimate->own, 1), last));

    if (!(stretch_slowdown(steady) >= slow_limit(baseline) && latest >= lagging) ||
        whole.seconds < input->settings->min_limit_s || stretch_lost_s(whole) < warn_share * usual_s ||
        stretch_lost_s(steady) < warn_share * usual_s / 2 || !lags_throughout(estimate, first, lagging))
        return;
    /* The pace of the whole slow time decides, unless that is due to one pause or has got better lately. */
    double factor = fmin(stretch_slowdown(whole), noise_factor * fmin(stretch_slowdown(steady), latest));
    double stepped_s = estimate->own->points[last].seconds;
    double end_s = stepped_s + estimate->usual_left_s * factor;
    double due_s =
        stepped_s + fmax(act_share * estimate->rerun_s - stretch_lost_s(whole), 0) / (1 - 1 / factor);
    double margin = (baseline->pace_runs >= AGREEING_RUNS ? rerun_margin : rerun_margin_of_few) *
                    (1 + baseline->pace_spread);
    bool acts =
        is_same_work(input, estimate) && end_s - fmax(due_s, input->now_s) > margin * estimate->rerun_s;

    /* Only a step shows that it is still slow. */
    finding->level = acts && due_s <= stepped_s ? LEVEL_ACT : LEVEL_WARN;
    finding->act_s = acts ? due_s : NAN;
    finding->onset_s = estimate->own->points[first].seconds;
    TEXT_FORMAT(finding->reason, "it has been slow for %s (the limit is %.1fx): ", DURATION(whole.seconds),
                slow_limit(baseline));
    pace_describe(input, estimate, whole.usual_s / whole.steps * factor, factor, end_s, finding);
    TEXT_SET(finding->advice, "Check whether it shares its cores, or has fewer than it uses.");
}

/* After a step that was far too slow, the next one need not be waited for once it is as late. This adds it to
 * the curve as if it came now, which is the soonest that it can. Returns whether it did. */
static bool add_late_step(const struct verdict_input *input, struct estimate *estimate, struct curve *curve)
{
    const struct curve *usual = estimate->usual;
    size_t last = estimate->own->count - 1;
    struct point from = estimate->own->points[last];
    struct stretch before = pace_stretch(estimate, last - 1, last);
    double limit = far_too_slow * slow_limit(input->baseline);
    size_t next = 0;

    while (next < usual->count && usual->points[next].steps <= from.steps)
        next++;
    if (!estimate->places_match || next == usual->count || !(stretch_slowdown(before) >= limit))
        return false;
    double usual_s = usual->points[next].seconds - curve_time_at(usual, from.steps);

    if (input->now_s - from.seconds < limit * usual_s)
        return false;
    *curve = *estimate->own;
    curve_advance(curve, usual->points[next].steps - from.steps, input->now_s);
    estimate->own = curve;
    estimate->usual_left_s -= usual_s;
    return true;
}

void judge_slow(const struct verdict_input *input, struct verdict *verdict)
{
    struct finding *finding = &verdict->of[KIND_SLOW];
    struct estimate estimate = verdict->estimate;
    struct curve curve;

    if (!estimate.usual)
        return;
    judge_steps(input, &estimate, finding);
    if (finding->level < LEVEL_ACT && add_late_step(input, &estimate, &curve))
        judge_steps(input, &estimate, finding);
}
