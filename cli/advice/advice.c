#include "cli/advice/advice.h"

#include <math.h>
#include <strings.h>

#include "common/base/text.h"

static int by_time(const void *first, const void *second)
{
    const struct candidate *a = first;
    const struct candidate *b = second;

    if (a->has_time != b->has_time)
        return a->has_time ? -1 : 1;
    if (a->doubtful != b->doubtful)
        return a->doubtful ? 1 : -1;
    if (a->has_time && a->total_s != b->total_s)
        return a->total_s < b->total_s ? -1 : 1;
    if (a->nodes != b->nodes)
        return a->nodes < b->nodes ? -1 : 1;
    return (a->run > b->run) - (a->run < b->run);
}

/* The fastest of its like on the fewest nodes above `nodes`, or NULL. */
static const struct candidate *next_in_scale(const struct advice *advice, const struct candidate *like,
                                             int64_t nodes)
{
    const struct candidate *next = NULL;

    for (const struct candidate *c = advice->candidates; c < advice->candidates + advice->timed; c++)
        if (!c->doubtful && c->nodes > nodes && (!next || c->nodes < next->nodes) &&
            runs_are_alike(c->run, like->run, IGNORE_SCALE))
            next = c;
    return next;
}

static void rate_speedups(struct advice *advice)
{
    for (struct candidate *c = advice->candidates; c < advice->candidates + advice->timed; c++) {
        const struct candidate *base = next_in_scale(advice, c, 0);

        if (c->doubtful || !next_in_scale(advice, c, base->nodes))
            continue;
        if (c != base)
            c->speedup_interval = advice_gain(advice, base, c);
        c->speedup = base->total_s / c->total_s;
        c->efficiency = base->node_s / c->node_s;
    }
}

static void count_timed(struct advice *advice)
{
    advice->timed = 0;
    while (advice->timed < advice->count && advice->candidates[advice->timed].has_time)
        advice->timed++;
}

static int narrow(struct advice *advice, struct error *error)
{
    const struct question *asked = &advice->question;
    AUTO_JSON json_t *seen = json_object();
    char known[400] = "";
    size_t kept = 0;

    for (size_t i = 0; i < advice->count; i++) {
        const struct configuration *own = &advice->candidates[i].run->configuration;
        char name[96];

        TEXT_FORMAT(name, "%s%s%lld node%s", own->environment, own->environment[0] ? " on " : "",
                    (long long)own->nodes, text_plural(own->nodes));
        if (!json_object_get(seen, name))
            TEXT_APPEND(known, "%s%s", known[0] ? ", " : "", name);
        json_object_set_new(seen, name, json_true());
        if ((!asked->nodes || asked->nodes == own->nodes) &&
            (!asked->environment || strcasecmp(own->environment, asked->environment) == 0))
            advice->candidates[kept++] = advice->candidates[i];
    }
    advice->count = kept;
    count_timed(advice);
    return kept ? 0 : fail(error, -ENOENT, "no run of '%s' fits; it has run as: %s", advice->workload, known);
}

struct interval advice_gain(const struct advice *advice, const struct candidate *from,
                            const struct candidate *to)
{
    return noise_interval(&advice->noise, from, to, from->total_s / to->total_s);
}

/* Against all larger counts, since a step that gains nothing may be followed by one that does. Outliers are
 * slow, so one run never shows a limit, and of two runs the faster counts. */
static bool gains_little_after(const struct advice *advice, const struct scaling *scaling, size_t at)
{
    int64_t runs = 0;

    for (size_t i = at + 1; i < scaling->count; i++) {
        const struct candidate *more = scaling->at[i];
        double time_s = more->runs > 2 ? more->total_s : more->min_s;

        if (advice_gain(advice, scaling->at[at], more).high * more->total_s / time_s >= WORTHWHILE_GAIN)
            return false;
        runs += more->runs;
    }
    return runs >= 2;
}

static void find_enough(const struct advice *advice, struct scaling *scaling)
{
    size_t at = 0;

    while (at + 1 < scaling->count && !gains_little_after(advice, scaling, at))
        at++;
    scaling->enough = scaling->at[at];
    scaling->proven = scaling->at[0];
    for (size_t i = 1; i <= at; i++) {
        bool gains = true;

        for (size_t j = 0; j < i; j++)
            gains &= advice_gain(advice, scaling->at[j], scaling->at[i]).low > 1;
        scaling->proven = gains ? scaling->at[i] : scaling->proven;
    }
}

/* Whole nodes are charged as nodes, whatever their size. */
static void rate_costs(struct advice *advice)
{
    bool shared = false;
    bool counted = true;

    for (const struct candidate *c = advice->candidates; c < advice->candidates + advice->timed; c++) {
        shared |= c->run->booking.sharing != SHARING_EXCLUSIVE;
        counted &= isfinite(c->core_s);
    }
    advice->in_core_hours = shared && counted;
    for (struct candidate *c = advice->candidates; c < advice->candidates + advice->count; c++)
        c->cost_s = advice->in_core_hours ? c->core_s : c->node_s;
}

static void find_scalings(struct advice *advice)
{
    for (const struct candidate *c = advice->candidates; c < advice->candidates + advice->timed; c++) {
        struct scaling scaling = {0};

        if (next_in_scale(advice, c, 0) != c)
            continue;
        for (const struct candidate *next = c; next && scaling.count < SCALING_MAX;
             next = next_in_scale(advice, c, next->nodes))
            scaling.at[scaling.count++] = next;
        if (scaling.count < 2)
            continue;
        find_enough(advice, &scaling);
        advice->scalings[advice->scaling_count++] = scaling;
    }
}

/* Each build is set against the one that starts soonest of those that it outruns. */
static void find_break_evens(struct advice *advice)
{
    const struct candidate *end = advice->candidates + advice->timed;

    for (const struct candidate *heavy = advice->candidates; heavy < end; heavy++) {
        const struct candidate *light = NULL;

        for (const struct candidate *c = advice->candidates; c < end; c++)
            if (c->cold_s < (light ? light : heavy)->cold_s && c->compute_s > heavy->compute_s &&
                runs_are_alike(c->run, heavy->run, IGNORE_BUILD))
                light = c;
        if (!light || heavy->on_host)
            continue;
        double ratio = heavy->compute_s / light->compute_s;

        advice->break_evens[advice->break_even_count++] =
            (struct break_even){light, heavy, light->cold_s + (heavy->cold_s - light->cold_s) / (1 - ratio),
                                noise_explains(&advice->noise, light, heavy, ratio)};
    }
}

int advice_make(struct advice *advice, struct runs *runs, const struct question *question,
                struct error *error)
{
    *advice = (struct advice){.question = *question};
    if (!runs->count)
        return fail(error, -ENOENT, "no run is stored");
    TEXT_SET(advice->workload, runs->run[0].workload);
    advice->other_sizes = runs_keep_one_size(runs, question->size ? question->size : "", advice->size);
    if (advice->other_sizes < 0)
        return fail(error, -ENOENT, "no good run of '%s' has '%s' in its size; see `prebench baseline show`",
                    advice->workload, question->size);
    runs_mark_partial(runs);
    int count = candidates_gather(runs, question->total_steps, &advice->candidates);

    advice->scalings = calloc(runs->count, sizeof(*advice->scalings));
    advice->break_evens = calloc(runs->count, sizeof(*advice->break_evens));
    if (count < 0 || !advice->scalings || !advice->break_evens)
        return fail_memory(error);
    advice->count = (size_t)count;
    qsort(advice->candidates, advice->count, sizeof(*advice->candidates), by_time);
    count_timed(advice);
    /* Before narrowing, so that a candidate's figures do not depend on the question. */
    advice->noise = noise_of(advice->candidates, advice->timed);
    rate_speedups(advice);
    if (narrow(advice, error) < 0)
        return -ENOENT;
    rate_costs(advice);
    advice->fastest = advice->cheapest = advice->timed ? advice->candidates : NULL;
    for (size_t i = 0; i < advice->timed; i++)
        if (advice->candidates[i].doubtful == advice->fastest->doubtful &&
            advice_ratio(advice, AIM_CHEAPEST, &advice->candidates[i]) < 1)
            advice->cheapest = &advice->candidates[i];
    find_scalings(advice);
    find_break_evens(advice);
    return 0;
}

void advice_free(struct advice *advice)
{
    free(advice->candidates);
    free(advice->scalings);
    free(advice->break_evens);
}

const struct candidate *advice_pick(const struct advice *advice, enum aim aim)
{
    return aim == AIM_FASTEST ? advice->fastest : advice->cheapest;
}

double advice_ratio(const struct advice *advice, enum aim aim, const struct candidate *candidate)
{
    return aim == AIM_FASTEST ? candidate->total_s / advice->fastest->total_s
                              : candidate->cost_s / advice->cheapest->cost_s;
}

struct interval advice_ratio_interval(const struct advice *advice, enum aim aim,
                                      const struct candidate *candidate)
{
    const struct candidate *pick = advice_pick(advice, aim);

    return candidate == pick || !candidate->has_time
               ? (struct interval){NAN, NAN}
               : noise_interval(&advice->noise, pick, candidate, advice_ratio(advice, aim, candidate));
}

bool advice_ties(const struct advice *advice, enum aim aim, const struct candidate *candidate)
{
    const struct candidate *pick = advice_pick(advice, aim);

    return candidate != pick && candidate->has_time && !candidate->doubtful &&
           noise_explains(&advice->noise, pick, candidate, advice_ratio(advice, aim, candidate));
}

struct campaign advice_campaign(const struct advice *advice, const struct candidate *candidate)
{
    double jobs = (double)advice->question.jobs;
    double loads = fmin(jobs, fmax(1, (double)advice->question.side_by_side));
    /* fmax takes zero for what is not known. */
    double cold_s = fmax(candidate->cold_s, 0);
    double warm_s = fmax(candidate->warm_s, 0);

    return (struct campaign){.compute_s = jobs * (candidate->total_s - fmax(candidate->startup_s, 0)),
                             .per_job_s = jobs * cold_s,
                             .per_node_s = loads * cold_s + (jobs - loads) * warm_s,
                             .warm_known = isfinite(candidate->warm_s)};
}
