#include "cli/advice/advice_text.h"

#include <math.h>

#include "common/base/duration.h"
#include "common/base/text.h"

static struct short_text time_text(double seconds)
{
    return isfinite(seconds) ? duration_format(seconds) : (struct short_text){""};
}

const char *cost_unit(const struct advice *advice)
{
    return advice->in_core_hours ? "core-hours" : "node-hours";
}

/* "1.93x (1.71 to 2.18)", or nothing if there is no ratio. */
static struct label ratio_text(double ratio, struct interval interval)
{
    struct label label = {""};

    if (isfinite(ratio))
        TEXT_FORMAT(label.text, isfinite(interval.low) ? "%.2fx (%.2f to %.2f)" : "%.2fx", ratio,
                    interval.low, interval.high);
    return label;
}

static void describe_pick(struct pick_summary *summary, const struct advice *advice, enum aim aim)
{
    const struct candidate *pick = advice_pick(advice, aim);
    char ties[TIES_NAMED_MAX * (sizeof(struct label) + 32)] = "";
    int count = 0;

    summary->title = aim == AIM_FASTEST ? "Fastest" : "Cheapest";
    summary->label = candidate_label(advice, pick, IGNORE_NOTHING);
    TEXT_FORMAT(summary->figures, "%s%s, %s %s; time limit %s", DURATION(pick->total_s),
                pick->status == STATUS_EXTRAPOLATED ? " (extrapolated)" : "",
                node_hours_text(pick->cost_s).text, cost_unit(advice),
                DURATION(sbatch_options_limit_s(pick)));
    sbatch_options_write(pick, summary->sbatch);
    for (const struct candidate *c = advice->candidates; c < advice->candidates + advice->timed; c++)
        if (advice_ties(advice, aim, c) && count++ < TIES_NAMED_MAX)
            TEXT_APPEND(ties, "%s%s (+%.0f%%)", ties[0] ? "; " : "",
                        candidate_label(advice, c, IGNORE_NOTHING).text,
                        100 * (advice_ratio(advice, aim, c) - 1));
    if (count > TIES_NAMED_MAX)
        TEXT_APPEND(ties, "; and %d more", count - TIES_NAMED_MAX);
    if (pick->doubtful)
        TEXT_FORMAT(summary->ties,
                    "Do not count on this time: %lld run%s of it went on much longer, and did not finish.",
                    (long long)pick->outlasting, text_plural(pick->outlasting));
    else if (count)
        TEXT_FORMAT(summary->ties, "%sithin the noise of it: %s.",
                    advice->noise.degrees_of_freedom ? "W" : "Perhaps w", ties);
}

static bool picks_agree(const struct advice *advice)
{
    for (size_t i = 0; i < advice->timed; i++)
        if (advice_ties(advice, AIM_CHEAPEST, &advice->candidates[i]) &&
            !advice_ties(advice, AIM_FASTEST, &advice->candidates[i]))
            return false;
    return advice->timed && advice->fastest == advice->cheapest;
}

static void rank(struct table *table, const struct advice *advice, const struct candidate *c)
{
    static const char *const statuses[] = {"", ", extrapolated", ", no time", ", cannot run"};
    char range[80] = "";
    char note[80];

    TEXT_FORMAT(note, "%s%s%s%s", c == advice->fastest ? ", fastest" : "",
                c == advice->cheapest ? ", cheapest" : "", statuses[c->status],
                c->doubtful ? ", doubtful" : "");
    if (c->runs > 1)
        TEXT_FORMAT(range, "%s-%s", DURATION(c->min_s), DURATION(c->max_s));
    label_add_columns(table, advice, c);
    table_add_number(table, ">Runs", "%.0f", (double)c->runs);
    table_add(table, ">Time", time_text(c->total_s).text);
    table_add(table, ">Range", range);
    table_add(table, ">Start-up", time_text(c->startup_s > 0 ? c->startup_s : NAN).text);
    table_add(table, ">Cold", time_text(c->cold_s > c->warm_s ? c->cold_s : NAN).text);
    table_add(table, advice->in_core_hours ? ">Core-hours" : ">Node-hours",
              c->has_time ? node_hours_text(c->cost_s).text : "");
    table_add(table, ">Time / fastest",
              ratio_text(c->has_time && c != advice->fastest ? advice_ratio(advice, AIM_FASTEST, c) : NAN,
                         advice_ratio_interval(advice, AIM_FASTEST, c))
                  .text);
    table_add(table, ">Speed-up", ratio_text(c->speedup, c->speedup_interval).text);
    table_add_number(table, ">Efficiency", "%.0f%%", 100 * c->efficiency);
    table_add(table, "Note", note[0] ? note + 2 : "");
}

static void describe_scaling(struct wordlist *to, const struct advice *advice, const struct scaling *scaling)
{
    const struct candidate *last = scaling->at[scaling->count - 1];
    const struct candidate *from = scaling->enough != last   ? scaling->enough
                                   : scaling->proven != last ? scaling->proven
                                                             : scaling->at[0];
    struct label label = candidate_label(advice, last, IGNORE_SCALE);
    double ratio = from->total_s / last->total_s;
    struct label gain = ratio_text(ratio, advice_gain(advice, from, last));
    long long nodes = from->nodes;
    long long most = last->nodes;

    if (scaling->enough != last)
        wordlist_add(
            to, "%s stops scaling at %lld node%s: on %lld nodes it takes %.0f%% %s time, a speed-up of %s.",
            label.text, nodes, text_plural(nodes), most, 100 * fabs(1 / ratio - 1),
            ratio > 1 ? "less" : "more", gain.text);
    else if (scaling->proven == last)
        wordlist_add(to,
                     "%s still gains at %lld nodes, the most that were tried: it is %s as fast as on %lld, "
                     "at %.0f%% efficiency.",
                     label.text, most, gain.text, nodes, 100 * last->efficiency);
    else
        wordlist_add(to, "%s %s beyond %lld node%s: on %lld nodes it is %s as fast. Add repeats to be sure.",
                     label.text, ratio >= WORTHWHILE_GAIN ? "probably gains" : "may gain little", nodes,
                     text_plural(nodes), most, gain.text);
}

static const char *build_name(const struct candidate *candidate)
{
    const struct record *run = candidate->run;

    return run->configuration.build[0] ? run->configuration.build : run->image[0] ? run->image : "the other";
}

static void describe_break_even(struct wordlist *to, const struct advice *advice,
                                const struct break_even *break_even)
{
    const struct candidate *light = break_even->light;
    const struct candidate *heavy = break_even->heavy;

    wordlist_add(to,
                 "%s: from cold, %s starts %s later than %s and computes in %.0f%% less time%s, so it pays "
                 "for jobs that "
                 "take more than %s with %s.",
                 candidate_label(advice, heavy, IGNORE_BUILD).text, build_name(heavy),
                 DURATION(heavy->cold_s - light->cold_s), build_name(light),
                 100 * (1 - heavy->compute_s / light->compute_s),
                 break_even->within_noise ? " (which may be noise)" : "", DURATION(break_even->length_s),
                 build_name(light));
}

static void describe_campaign(struct advice_text *summary, const struct advice *advice)
{
    long long jobs = advice->question.jobs;
    long long width = llround(fmax(1, (double)advice->question.side_by_side));
    struct table *table = &summary->campaign;
    bool guessed = false;

    for (const struct candidate *c = advice->candidates; c < advice->candidates + advice->timed; c++) {
        struct campaign cost = advice_campaign(advice, c);
        double units = c->cost_s / c->total_s;
        const char *by_job = advice->in_core_hours ? ">Core-hours by job" : ">Node-hours by job";
        const char *by_node = advice->in_core_hours ? ">Core-hours by node" : ">Node-hours by node";
        bool known = isfinite(c->cold_s);

        label_add_columns(table, advice, c);
        table_add(table, ">Computing", DURATION(cost.compute_s));
        table_add(table, ">Start-up by job", known ? DURATION(cost.per_job_s) : "unknown");
        table_add(table, ">Total by job", DURATION(cost.compute_s + cost.per_job_s));
        table_add(table, by_job, node_hours_text(units * (cost.compute_s + cost.per_job_s)).text);
        table_add(table, ">Start-up by node", known ? DURATION(cost.per_node_s) : "unknown");
        table_add(table, ">Total by node", DURATION(cost.compute_s + cost.per_node_s));
        table_add(table, by_node, node_hours_text(units * (cost.compute_s + cost.per_node_s)).text);
        guessed |= !cost.warm_known && cost.per_job_s > cost.per_node_s;
    }
    wordlist_add(
        &summary->campaign_notes,
        "The time of %lld job%s added up, with start-up paid by each job, or once by each node as with "
        "--prebench-image (%lld job%s at a time).",
        jobs, text_plural(jobs), width, text_plural(width));
    if (guessed)
        wordlist_add(
            &summary->campaign_notes,
            "Where no warm start was measured it counts as free, so the time per node is the best case.");
}

static void describe_caveats(struct wordlist *to, const struct advice *advice)
{
    bool extrapolated = false;

    for (const struct candidate *c = advice->candidates; c < advice->candidates + advice->count; c++) {
        extrapolated |= c->status == STATUS_EXTRAPOLATED;
        if (c->status == STATUS_CANNOT_RUN)
            wordlist_add(to, "%s cannot run: %s.", candidate_label(advice, c, IGNORE_NOTHING).text,
                         c->remark);
        else if (c->left_out)
            wordlist_add(to, "Left out: %lld run%s of %s (%s%s).", (long long)c->left_out,
                         text_plural(c->left_out), candidate_label(advice, c, IGNORE_NOTHING).text,
                         c->left_out > 1 ? "the last: " : "", c->remark);
    }
    if (advice->timed && advice->candidates[advice->timed - 1].doubtful)
        wordlist_add(to, "A configuration is doubtful if most of its runs went on much longer than its good "
                         "runs, and did not finish. It is advised only if there is no other.");
    if (advice->other_sizes)
        wordlist_add(
            to,
            "Left out: %lld run%s that had another problem size, or stated none. --size chooses the size.",
            (long long)advice->other_sizes, text_plural(advice->other_sizes));
    if (extrapolated)
        wordlist_add(
            to, "An extrapolated time is the time that a run would have taken to the last step, at its own "
                "pace. For a trial that was cut short, it leaves out what the script does after that step.");
    if (advice->noise.degrees_of_freedom)
        wordlist_add(
            to,
            "Noise: a run differs from its repeats by about %.1f%% (one standard deviation, from %lld "
            "repeat%s). A range in brackets is a 90%% interval.",
            100 * advice->noise.spread, (long long)advice->noise.degrees_of_freedom,
            text_plural(advice->noise.degrees_of_freedom));
    else if (advice->timed > 1)
        wordlist_add(to, "Noise: not measured, since nothing was run twice. Repeats can differ by %.0f%%.",
                     100 * (NOISE_ASSUMED - 1));
}

void advice_text_make(struct advice_text *summary, const struct advice *advice)
{
    long long runs = 0;

    *summary = (struct advice_text){.advice = advice};
    for (size_t i = 0; i < advice->count; i++) {
        runs += advice->candidates[i].runs;
        rank(&summary->ranking, advice, &advice->candidates[i]);
    }
    TEXT_FORMAT(summary->basis, "%lld usable run%s, %zu configuration%s%s%s", runs, text_plural(runs),
                advice->count, text_plural((int64_t)advice->count), advice->size[0] ? ", " : "",
                advice->size);
    for (int aim = AIM_FASTEST; advice->timed && aim <= AIM_CHEAPEST; aim++)
        describe_pick(&summary->picks[summary->pick_count++], advice, aim);
    if (picks_agree(advice)) {
        summary->picks[0].title = "Fastest and cheapest";
        summary->pick_count--;
    }
    for (size_t i = 0; i < advice->scaling_count; i++)
        describe_scaling(&summary->scaling, advice, &advice->scalings[i]);
    for (size_t i = 0; i < advice->break_even_count; i++)
        describe_break_even(&summary->break_evens, advice, &advice->break_evens[i]);
    if (advice->question.jobs && advice->timed)
        describe_campaign(summary, advice);
    describe_caveats(&summary->caveats, advice);
}

void advice_text_free(struct advice_text *summary)
{
    table_free(&summary->ranking);
    table_free(&summary->campaign);
    wordlist_free(&summary->scaling);
    wordlist_free(&summary->break_evens);
    wordlist_free(&summary->caveats);
    wordlist_free(&summary->campaign_notes);
}

static void print_sentences(FILE *to, const char *heading, const char *indent,
                            const struct wordlist *sentences)
{
    for (size_t i = 0; i < sentences->count; i++)
        fprintf(to, "%s%s%s\n", i ? "" : heading, indent, sentences->word[i]);
}

void advice_text_print(FILE *to, const struct advice *advice)
{
    CLEANUP(advice_text_free) struct advice_text summary;

    advice_text_make(&summary, advice);
    fprintf(to, "%s: %s\n\n", advice->workload, summary.basis);
    for (const struct pick_summary *pick = summary.picks; pick < summary.picks + summary.pick_count; pick++) {
        fprintf(to, "%s: %s: %s\n", pick->title, pick->label.text, pick->figures);
        if (pick->sbatch[0])
            fprintf(to, "  sbatch %s\n", pick->sbatch);
        if (pick->ties[0])
            fprintf(to, "  %s\n", pick->ties);
        fputc('\n', to);
    }
    table_print(to, &summary.ranking);
    print_sentences(to, "\nScaling\n", "  ", &summary.scaling);
    print_sentences(to, "\nWhen a larger image pays\n", "  ", &summary.break_evens);
    print_sentences(to, "\nCampaign\n", "  ", &summary.campaign_notes);
    table_print(to, &summary.campaign);
    print_sentences(to, "\n", "", &summary.caveats);
}
