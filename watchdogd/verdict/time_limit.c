#include "watchdogd/verdict/time_limit.h"

#include <math.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/slurm/time_limit.h"

/* The pace is taken over at least this share of the limit, or over min_limit if that is shorter. */
static const double watched_share = 0.05;
/* Good repeats of one configuration differ by up to a quarter. */
static const double limit_margin = 1.25;

/* The first steps of many programs are slow. So a pace that has been seen only for the shortest time must
 * need twice the time that is left, and the margin falls as more is seen. */
static bool is_late_by_pace(const struct verdict_input *input, const struct verdict *verdict, double limit_s)
{
    const struct curve *curve = verdict->estimate.own;
    double shortest_s = fmin(watched_share * limit_s, input->settings->min_limit_s);

    /* A minimiser states the most steps that it may take, and seldom needs them. */
    if (curve->count < 3 || isnan(verdict->end_s) ||
        (input->observation->progress.minimised_s > 0 && !verdict->estimate.places_match &&
         !text_equal(input->observation->progress.position.counter, "md_step") &&
         !text_equal(input->observation->progress.position.counter, "scan_point")))
        return false;
    double seen_s = curve->points[curve->count - 1].seconds - curve->points[0].seconds;

    return seen_s >= shortest_s &&
           verdict->earliest_s - input->now_s > (limit_s - input->now_s) * (1 + shortest_s / seen_s);
}

/* For a run whose steps do not tell its end. A rerun or a resumed run may have less to do. */
static bool is_late_by_baseline(const struct verdict_input *input, const struct verdict *verdict,
                                double limit_s)
{
    const struct progress *progress = &input->observation->progress;

    return isnan(verdict->end_s) && !progress->work.resumed && !(progress->work.first_step > 0) &&
           (input->settings->expect_s > 0 || input->settings->workload[0] || input->baseline->agreed) &&
           input->now_s >= fmin(2 * watched_share * limit_s, input->settings->min_limit_s) &&
           verdict->earliest_s > limit_s;
}

struct notice time_limit_notice(const struct verdict_input *input, const struct verdict *verdict,
                                double limit_s, double asked_s)
{
    bool by_pace = limit_s > input->now_s && is_late_by_pace(input, verdict, limit_s);
    struct notice notice = {.kind = ""};

    if (!by_pace && !(limit_s > input->now_s && is_late_by_baseline(input, verdict, limit_s)))
        return notice;
    double needed_s = by_pace ? verdict->end_s : verdict->expected_s;
    double ask_s = time_limit_round(fmax(verdict->latest_s, limit_margin * needed_s));

    TEXT_SET(notice.kind, "time_limit");
    TEXT_FORMAT(notice.reason, "%s about %s in all, and its time limit is %s",
                by_pace                         ? "at its present pace the job needs"
                : input->settings->expect_s > 0 ? "the job is expected to need"
                                                : "going by its good runs, the job needs",
                DURATION(round(needed_s)), DURATION(60 * round(asked_s / 60)));
    TEXT_FORMAT(
        notice.advice, "Submit it with --time=%s, or ask an admin to raise its limit to that%s",
        time_limit_format(ask_s).text,
        input->settings->checkpoint.signal
            ? ". Otherwise it gets its checkpoint signal before the limit"
            : ". If the program can save its state on a signal, --prebench-checkpoint sends one in time");
    return notice;
}
