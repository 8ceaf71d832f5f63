/* Advice as an HTML page with plots. */
#include <string.h>

#include "cli/advice/advice_text.h"
#include "common/base/text.h"
#include "common/html/html.h"
#include "common/html/plot.h"

/* More lines than this could not be distinguished. */
enum { LINES_MAX = 16, BREAK_EVENS_MAX = 4 };

/* Candidates that differ only in their scale. */
struct scaling_line {
    struct label label;
    size_t count;
    double nodes[SCALING_MAX], time_s[SCALING_MAX], min_s[SCALING_MAX], max_s[SCALING_MAX];
    double hours[SCALING_MAX], efficiency[SCALING_MAX];
};

static void trace(struct scaling_line *line, const struct advice *advice, const struct scaling *scaling)
{
    line->label = candidate_label(advice, scaling->at[0], IGNORE_SCALE);
    line->count = scaling->count;
    for (size_t i = 0; i < scaling->count; i++) {
        const struct candidate *c = scaling->at[i];

        line->nodes[i] = (double)c->nodes;
        line->time_s[i] = c->total_s;
        line->min_s[i] = c->min_s;
        line->max_s[i] = c->max_s;
        line->hours[i] = c->cost_s / 3600;
        line->efficiency[i] = 100 * c->efficiency;
    }
}

static bool is_in_a_scaling(const struct advice *advice, const struct candidate *candidate)
{
    for (size_t i = 0; i < advice->scaling_count; i++)
        for (size_t j = 0; j < advice->scalings[i].count; j++)
            if (advice->scalings[i].at[j] == candidate)
                return true;
    return false;
}

/* The scalings come first, so that a line has one colour in every plot. */
static size_t trace_all(struct scaling_line *lines, const struct advice *advice)
{
    size_t count = 0;

    for (; count < advice->scaling_count && count < LINES_MAX; count++)
        trace(&lines[count], advice, &advice->scalings[count]);
    for (const struct candidate *c = advice->candidates;
         c < advice->candidates + advice->timed && count < LINES_MAX; c++)
        if (!is_in_a_scaling(advice, c)) {
            trace(&lines[count], advice, &(struct scaling){.count = 1, .at = {c}});
            lines[count++].label = candidate_label(advice, c, IGNORE_NOTHING);
        }
    return count;
}

static void plot_lines(FILE *to, const struct advice *advice)
{
    const struct axis nodes = {.label = "nodes", .log = true, .unit = AXIS_COUNTS};
    const struct axis time = {.label = "time", .from_zero = true, .unit = AXIS_DURATIONS};
    const struct axis cost = {.label = cost_unit(advice), .from_zero = true};
    const struct axis percent = {.label = "percent", .from_zero = true};
    struct scaling_line lines[LINES_MAX];
    struct plot_series series[LINES_MAX];
    size_t count = trace_all(lines, advice);

    for (size_t i = 0; i < count; i++)
        series[i] =
            (struct plot_series){lines[i].label.text, PLOT_LINE_POINTS, lines[i].count, lines[i].hours,
                                 lines[i].time_s,     lines[i].min_s,   lines[i].max_s};
    plot_write(to, &(struct plot){"Time against cost", cost, time, series, .series_count = count});
    for (size_t i = 0; i < count; i++)
        series[i].x = lines[i].nodes;
    if (advice->scaling_count)
        plot_write(to, &(struct plot){"Time by node count", nodes, time, series, .series_count = count});
    for (count = 0; count < advice->scaling_count && count < LINES_MAX; count++) {
        series[count].y = lines[count].efficiency;
        series[count].low = series[count].high = NULL;
    }
    plot_write(to, &(struct plot){"Efficiency by node count", nodes, percent, series, .series_count = count});
}

/* What the heavy build saves, from a job with no work to one well past the point where it pays. */
static void plot_break_even(FILE *to, const struct advice *advice, const struct break_even *break_even)
{
    const struct candidate *light = break_even->light;
    const struct candidate *heavy = break_even->heavy;
    double work_s = 2 * (break_even->length_s - light->cold_s);
    double light_s[] = {light->cold_s, light->cold_s + work_s};
    double ratio = heavy->compute_s / light->compute_s;
    double saved_min[] = {(light->cold_s - heavy->cold_s) / 60,
                          (light_s[1] - heavy->cold_s - ratio * work_s) / 60};
    struct label name = candidate_label(advice, heavy, IGNORE_NOTHING);
    char across[sizeof(struct label) + 32];
    char even[64];

    TEXT_FORMAT(across, "length of the job with %s", candidate_label(advice, light, IGNORE_NOTHING).text);
    TEXT_FORMAT(even, "pays from %s", DURATION(break_even->length_s));
    plot_write(to, &(struct plot){
                       .title = "What the larger image saves",
                       .x = {.label = across, .from_zero = true, .unit = AXIS_DURATIONS},
                       .y = {.label = "minutes saved"},
                       .series = &(struct plot_series){name.text, PLOT_LINE, 2, light_s, .y = saved_min},
                       .series_count = 1,
                       .marks = (struct plot_mark[]){{even, break_even->length_s, true, "good"}, {.at = 0}},
                       .mark_count = 2,
                   });
}

static void write_sentences(FILE *to, const char *heading, const struct wordlist *sentences)
{
    if (!sentences->count)
        return;
    html_printf(to, "<h2>%s</h2>\n", heading);
    for (size_t i = 0; i < sentences->count; i++)
        html_printf(to, "<p>%s</p>\n", sentences->word[i]);
}

/* A browser would break a line between an option's dashes. */
static void write_command(FILE *to, const char *options)
{
    char copy[SBATCH_OPTIONS_SIZE];

    TEXT_SET(copy, options);
    fputs("<pre>sbatch", to);
    for (char *rest = copy, *word = NULL; (word = strsep(&rest, " "));)
        html_printf(to, " <span>%s</span>", word);
    fputs("</pre>", to);
}

static void write_pick(FILE *to, const struct pick_summary *pick)
{
    html_printf(
        to, "<div class=\"card\"><div class=\"label\">%s</div><div class=\"figure\">%s</div><div>%s</div>",
        pick->title, pick->label.text, pick->figures);
    if (pick->sbatch[0])
        write_command(to, pick->sbatch);
    if (pick->ties[0])
        html_printf(to, "<p class=\"note\">%s</p>", pick->ties);
    fputs("</div>\n", to);
}

static void write_body(FILE *to, const void *context)
{
    const struct advice_text *summary = context;
    const struct advice *advice = summary->advice;

    fputs("<div class=\"cards\">\n", to);
    for (size_t i = 0; i < summary->pick_count; i++)
        write_pick(to, &summary->picks[i]);
    fputs("</div>\n<h2>Ranking</h2>\n", to);
    table_write_html(to, &summary->ranking);
    fputs("<div class=\"plots\">\n", to);
    plot_lines(to, advice);
    for (size_t i = 0; i < advice->break_even_count && i < BREAK_EVENS_MAX; i++)
        plot_break_even(to, advice, &advice->break_evens[i]);
    fputs("</div>\n", to);
    write_sentences(to, "Scaling", &summary->scaling);
    write_sentences(to, "When a larger image pays", &summary->break_evens);
    write_sentences(to, "Campaign", &summary->campaign_notes);
    if (summary->campaign.columns)
        table_write_html(to, &summary->campaign);
    write_sentences(to, "How far to trust this", &summary->caveats);
}

int advice_save_page(const struct advice *advice, const char *path, struct error *error)
{
    CLEANUP(advice_text_free) struct advice_text summary;
    char title[WORKLOAD_SIZE + 32];
    struct page page = {.title = title,
                        .subtitle = summary.basis,
                        .css = "pre span{display:inline-block}@page{size:landscape}"};

    advice_text_make(&summary, advice);
    TEXT_FORMAT(title, "Where %s runs best", advice->workload);
    return html_save(path, &page, write_body, &summary, error);
}
