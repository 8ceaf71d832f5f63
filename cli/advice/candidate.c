#include "cli/advice/candidate.h"

#include <math.h>
#include <strings.h>

#include "common/base/duration.h"
#include "common/base/quantile.h"
#include "common/base/text.h"
#include "common/model/extrapolation.h"
#include "common/store/workload.h"

const char *const candidate_status_names[] = {"measured", "extrapolated", "no_time", "cannot_run", NULL};

/* No clock here resolves less, and every ratio needs a time above zero. */
static const double shortest_s = 1e-6;
/* A run that gave no time after this many times the longest good run has not merely failed. */
static const double outlasting_ratio = 1.5;

struct figures {
    size_t count;
    double value[RUNS_KEPT_PER_WORKLOAD];
};

struct run_figures {
    struct figures total, startup, warm, load;
};

static void add_figure(struct figures *figures, double value)
{
    if (isfinite(value) && figures->count < COUNT_OF(figures->value))
        figures->value[figures->count++] = value;
}

static double median(struct figures *figures)
{
    return quantile(figures->value, figures->count, 0.5);
}

const char *run_cannot_run(const struct record *run)
{
    if (run->outcome == OUTCOME_FINISHED || run->trial.cut_short)
        return NULL;
    if (run->illegal_instruction)
        return "it died of an illegal instruction";
    /* The same kind warns of how earlier runs ended, so only a job that never began counts as refused. */
    for (size_t i = 0; i < run->event_count && !(run->position.step > 0); i++)
        if (text_equal(run->events[i].kind, "cpu_features"))
            return run->events[i].reason;
    return NULL;
}

static void leave_out(struct candidate *candidate, const struct record *run)
{
    const char *reason = run_cannot_run(run);

    if (reason && !candidate->left_out && !candidate->runs)
        candidate->status = STATUS_CANNOT_RUN;
    if (candidate->left_out++)
        return;
    if (reason)
        TEXT_SET(candidate->remark, reason);
    else if (run->trial.cut_short && candidate->runs)
        TEXT_FORMAT(candidate->remark, "cut short after %s", DURATION(run->total_s));
    else if (run->trial.cut_short)
        TEXT_FORMAT(candidate->remark, "cut short at %s %.0f of an unknown number; give --total-steps",
                    run->position.counter, run->position.step);
    else if (run->outcome == OUTCOME_UNFINISHED && record_is_partial(run))
        TEXT_FORMAT(candidate->remark, "did only a part of the work in %s", DURATION(run->total_s));
    else
        TEXT_FORMAT(candidate->remark, "%s after %s", outcome_names[run->outcome], DURATION(run->total_s));
}

static void take_time(struct candidate *candidate, struct run_figures *times, const struct record *run,
                      double time_s)
{
    double startup_s = run->total_s - run->compute_s;
    double cached_s = run->image[0] && run->load_s > 0 ? run->load_s : 0;

    startup_s = startup_s < 0 ? 0 : startup_s;
    if (candidate->runs < REPEATS_MAX)
        candidate->newest_s[candidate->runs] = fmax(time_s - cached_s, shortest_s);
    candidate->runs++;
    candidate->longest_s = fmax(candidate->longest_s, time_s);
    add_figure(&times->total, fmax(time_s - cached_s, shortest_s));
    add_figure(&times->startup, startup_s - cached_s);
    add_figure(&times->warm, startup_s - run->load_s);
    if (run->load_s > 0)
        add_figure(&times->load, run->load_s);
}

static void sum_up(struct candidate *candidate, struct run_figures *times)
{
    const struct figures *total = &times->total;
    const struct record *run = candidate->run;
    double cpus = run->booking.cpu_quota > 0 ? run->booking.cpu_quota : (double)run->configuration.cpus;
    double load_s = times->load.count ? median(&times->load) : 0;

    candidate->total_s = median(&times->total);
    candidate->min_s = quantile(times->total.value, total->count, 0);
    candidate->max_s = quantile(times->total.value, total->count, 1);
    candidate->startup_s = times->startup.count ? fmin(median(&times->startup), candidate->total_s) : NAN;
    candidate->compute_s = candidate->total_s - candidate->startup_s;
    candidate->node_s = (double)candidate->nodes * candidate->total_s;
    candidate->warm_s = median(&times->warm);
    candidate->cold_s = times->warm.count ? candidate->warm_s + load_s : candidate->startup_s;
    /* No cache helps a program on the host. */
    if (candidate->on_host)
        candidate->warm_s = candidate->cold_s;
    candidate->longest_s = fmax(candidate->longest_s, candidate->total_s + load_s);
    candidate->core_s = cpus > 0 ? cpus * candidate->total_s : NAN;
}

/* A whole run's time, had it been given this many steps. NAN if it was, or if its steps are not known. */
static double time_for_steps_s(const struct record *run, int64_t total_steps)
{
    double steps = run->position.step;
    double pace_s = extrapolation_pace_s(run);

    if (total_steps <= 0 || !(steps > 0) || steps == (double)total_steps ||
        text_equal(run->position.counter, "new_line"))
        return NAN;
    /* With too few polls for a pace, its start and its end count as steps too. */
    pace_s = fmin(pace_s > 0 ? pace_s : INFINITY, record_work_s(run) / steps);
    return run->total_s + ((double)total_steps - steps) * pace_s;
}

static void weigh_long_runs(struct candidate *candidate, const struct runs *runs, bool whole)
{
    double good_s = 0;
    double longest_s = 0;

    for (const struct record *run = runs->run; run < runs->run + runs->count; run++)
        if (run->outcome == OUTCOME_FINISHED && runs_are_alike(run, candidate->run, IGNORE_NOTHING))
            good_s = fmax(good_s, run->total_s);
    good_s = whole ? good_s : candidate->longest_s;
    for (size_t i = runs->count; i-- > 0;) {
        const struct record *run = &runs->run[i];

        if (run->outcome == OUTCOME_FINISHED || !(run->total_s > outlasting_ratio * good_s) ||
            !runs_are_alike(run, candidate->run, IGNORE_NOTHING))
            continue;
        if (run->trial.cut_short && whole)
            leave_out(candidate, run);
        candidate->outlasting++;
        longest_s = fmax(longest_s, run->total_s);
    }
    candidate->doubtful = candidate->outlasting > candidate->runs;
    if (candidate->doubtful)
        candidate->longest_s = fmax(candidate->longest_s, longest_s);
}

static void evaluate(struct candidate *candidate, const struct runs *runs, int64_t total_steps)
{
    struct run_figures times = {0};
    bool whole = false;
    bool scaled = false;

    for (size_t i = 0; i < runs->count && !whole; i++)
        whole = runs->run[i].outcome == OUTCOME_FINISHED &&
                runs_are_alike(&runs->run[i], candidate->run, IGNORE_NOTHING);
    for (size_t i = runs->count; i-- > 0;) {
        const struct record *run = &runs->run[i];
        double time_s = run->outcome == OUTCOME_FINISHED ? run->total_s : NAN;

        if (!runs_are_alike(run, candidate->run, IGNORE_NOTHING))
            continue;
        if (!candidate->options && run->trial.sweep[0])
            candidate->options = run->trial.options;
        if (run->trial.cut_short && whole)
            continue;
        if (run->trial.cut_short)
            time_s = runs_extrapolate(runs, run, total_steps);
        if (run->outcome == OUTCOME_FINISHED && isfinite(time_for_steps_s(run, total_steps))) {
            time_s = time_for_steps_s(run, total_steps);
            scaled = true;
        }
        if (isfinite(time_s))
            take_time(candidate, &times, run, time_s);
        else
            leave_out(candidate, run);
    }
    /* A build that ran once and no longer can is no advice. */
    if (candidate->status == STATUS_CANNOT_RUN) {
        candidate->runs = 0;
        times = (struct run_figures){0};
    } else if (candidate->runs) {
        candidate->status = whole && !scaled ? STATUS_MEASURED : STATUS_EXTRAPOLATED;
    }
    candidate->has_time = candidate->status <= STATUS_EXTRAPOLATED;
    sum_up(candidate, &times);
    if (candidate->has_time)
        weigh_long_runs(candidate, runs, whole);
}

int candidates_gather(const struct runs *runs, int64_t total_steps, struct candidate **candidates)
{
    struct candidate *found = calloc(runs->count + 1, sizeof(*found));
    int count = 0;

    if (!found)
        return -ENOMEM;
    for (size_t i = runs->count; i-- > 0;) {
        const struct configuration *own = &runs->run[i].configuration;
        int known = 0;

        while (known < count && !runs_are_alike(found[known].run, &runs->run[i], IGNORE_NOTHING))
            known++;
        if (known < count)
            continue;
        found[count] = (struct candidate){.run = &runs->run[i],
                                          .status = STATUS_NO_TIME,
                                          .on_host = strcasecmp(own->environment, "host") == 0,
                                          .nodes = own->nodes,
                                          .longest_s = NAN,
                                          .speedup_interval = {NAN, NAN},
                                          .speedup = NAN,
                                          .efficiency = NAN};
        evaluate(&found[count++], runs, total_steps);
    }
    *candidates = found;
    return count;
}
