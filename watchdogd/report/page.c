#include "watchdogd/report/page.h"

#include <math.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/html/html.h"
#include "watchdogd/report/report.h"
#include "watchdogd/stacks/diagnosis.h"

enum { TAIL_LINES = 25 };

#define SUMMARY_CSS                                                                                          \
    ".summary{display:grid;grid-template-columns:auto 1fr;gap:.35rem 1rem}.summary dt{font-weight:650}"      \
    ".summary dd{margin:0}.summary dd:first-of-type{color:var(--tone);font-weight:650}"                      \
    "h3,.summary dd{overflow-wrap:anywhere}section>.cards{margin-top:1rem}"                                  \
    "@media(max-width:30rem){.summary{display:block}.summary dd{margin-bottom:.4rem}}"

static void write_summary(FILE *to, const struct run_data *run)
{
    static const char *const tones[] = {[CONCERN_STOPPED] = "bad",
                                        [CONCERN_FINDING] = "warn",
                                        [CONCERN_FAILED] = "bad",
                                        [CONCERN_UNSURE] = "warn",
                                        [CONCERN_NONE] = "good"};
    struct summary summary;

    summary_make(&summary, &run->record, run->kept, clock_unix_s());
    html_printf(to, "<dl class=\"callout summary %s\">", tones[summary.concern]);
    for (int i = 0; i < SUMMARY_LINES; i++)
        if (summary.line[i][0])
            html_printf(to, "<dt>%s</dt><dd>%s</dd>\n", summary_labels[i], summary.line[i]);
    fputs("</dl>\n", to);
}

static void write_card(FILE *to, const char *label, const char *figure, const char *note)
{
    html_printf(to,
                "<div class=\"card\"><div class=\"label\">%s</div><div class=\"figure\">%s</div><div "
                "class=\"note\">%s</div></div>",
                label, figure, note);
}

static void write_gpu_card(FILE *to, const struct gpu_use *gpus)
{
    bool measured = gpus->seconds > 0 && isfinite(gpus->use_percent);
    char figure[32];
    char note[128];

    TEXT_FORMAT(figure, "%.0f%%", gpus->use_percent);
    TEXT_FORMAT(note, "%lld x %s", (long long)gpus->held, gpus->model);
    if (measured)
        write_card(to, "GPU use", figure, note);
    else if (gpus->held || gpus->allocated)
        write_card(to, "GPU use", gpus->held || gpus->cause[0] ? "unknown" : "none", gpus->cause);
}

static void write_cards(FILE *to, const struct record *record)
{
    const struct calibration *calibration = &record->calibration;
    char figure[64];
    char note[128];

    fputs("<div class=\"cards\">", to);
    TEXT_FORMAT(note, "started %s", DATE(record->started));
    if (isfinite(record->verdict.expected_s))
        TEXT_APPEND(note, "; expected to take %s", DURATION(record->verdict.expected_s));
    write_card(to, "Run time", DURATION(record->total_s), note);
    TEXT_FORMAT(figure, "%.15g", record->position.step);
    if (isfinite(record->position.total))
        TEXT_APPEND(figure, " of %.15g", record->position.total);
    TEXT_SET(note, counter_words(record->position.counter).text);
    if (curve_steps(&record->curve) > record->position.step)
        TEXT_APPEND(note, "; %.15g over all stages", curve_steps(&record->curve));
    if (!text_equal(record->position.app, "generic"))
        TEXT_APPEND(note, " (%s)", record->position.app);
    if (record->position.counter[0] && isfinite(record->position.step))
        write_card(to, "Last step", figure, note);
    TEXT_FORMAT(figure, "%.0f GFLOP/s", calibration->gflops);
    TEXT_FORMAT(note, "%s: %s", record->node, node_condition_names[calibration->condition]);
    if (isfinite(calibration->memory_gbs))
        TEXT_APPEND(note, ", memory %.0f GB/s", calibration->memory_gbs);
    write_card(to, "Calibration", calibration->time > 0 && isfinite(calibration->gflops) ? figure : "none",
               calibration->time > 0 ? note : "the node's speed was not measured");
    write_gpu_card(to, &record->gpus);
    fputs("</div>\n", to);
}

static void write_text_report(FILE *to, const struct run_data *run)
{
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&text, &length);

    if (!memory)
        return;
    report_write_details(memory, &run->record);
    if (fclose(memory) == 0)
        html_printf(to, "<h3>All events and notes</h3>\n<pre>%s</pre>\n", text);
}

static void write_stacks(FILE *to, const struct run_data *run)
{
    const struct selection *selection = &run->selection;
    struct diagnosis diagnosis = run->record.diagnosis;
    char text[600];

    if (!selection->count)
        return;
    if (!diagnosis.cause[0])
        diagnose(selection, &run->record, &diagnosis);
    html_printf(to, "<p><b>Diagnosis:</b> %s.</p>\n", diagnosis.text);
    selection_describe(selection, run->record.configuration.nodes, text, sizeof(text));
    flame_write(to, selection, true, "Where it computed", diagnosis.text);
    flame_write(to, selection, false, "Where it waited", diagnosis.text);
    html_printf(
        to,
        "<p class=\"muted\">Callers are above, and the width of a box is its time. The kernel is green, and "
        "the functions in the diagnosis have a red frame. Click a box to zoom in, and press Escape to zoom "
        "out. The arrow keys move between boxes. The samples are from %s: %s.</p>\n",
        DATE(selection->part[0].head.time), text);
}

/* Without a terminal's colour codes. A progress bar shows only what it drew last on each line. */
static void write_tail(FILE *to, const struct stored_timeline *timeline)
{
    char text[sizeof(timeline->tail)];
    size_t length = 0;
    size_t line = 0;

    for (const char *at = timeline->tail; *at; at++) {
        if (text_after(at, "\033[")) {
            at += 1 + strspn(at + 2, "0123456789;?");
            at += at[1] != '\0';
        } else if (*at == '\r') {
            length = at[1] && at[1] != '\n' ? line : length;
        } else {
            text[length++] = *at;
            line = *at == '\n' ? length : line;
        }
    }
    text[length] = '\0';
    const char *start = text + length;

    for (int lines = 0; start > text && (start[-1] != '\n' || ++lines <= TAIL_LINES);)
        start--;
    html_printf(to, "<h3>The end of %s</h3>\n<pre>%s</pre>\n", timeline->log, start);
}

static void write_run(FILE *to, const struct run_data *run)
{
    const struct record *record = &run->record;
    const struct stored_timeline *timeline = run->timeline;

    html_printf(to, "<section>\n<h2>Job %s, attempt %lld, on %s</h2>\n", record->job,
                (long long)record->restart + 1, record->node);
    write_summary(to, run);
    write_cards(to, record);
    fputs("<div class=\"plots\">", to);
    charts_progress(to, run);
    if (timeline)
        charts_convergence(to, run);
    fputs("</div>\n", to);
    if (timeline && timeline->tail[0])
        write_tail(to, timeline);
    write_stacks(to, run);
    if (timeline && timeline->point_count) {
        html_printf(to, "<h3>Resource use on %s</h3>\n<div class=\"plots\">", record->node);
        charts_resources(to, timeline);
        html_printf(to, "</div>\n<h3>Cores on %s</h3>\n", record->node);
        charts_cores(to, timeline);
    }
    write_text_report(to, run);
    fputs("</section>\n", to);
}

static void write_body(FILE *to, const void *context)
{
    const struct report_data *runs = context;
    size_t shown = 0;

    if (runs->overview.count > 1) {
        html_printf(to, "<p class=\"headline\"><b>%s</b></p>\n", runs->overview.headline);
        table_write_html(to, &runs->overview.table);
    }
    for (size_t i = 0; i < REPORT_RUNS_MAX; i++)
        if (runs->item[i]) {
            write_run(to, runs->item[i]);
            shown++;
        }
    if (shown < runs->added)
        fprintf(to, "<p class=\"muted\">%zu run%s only in the table.%s</p>\n", runs->added - shown,
                runs->added - shown == 1 ? " is" : "s are",
                runs->overview.is_array ? " Ask for one task to see its own page." : "");
}

int page_save(const char *path, const char *job, const struct report_data *runs, struct error *error)
{
    char title[256];

    TEXT_FORMAT(title, "Job %s: %s", job, runs->job_name);
    return html_save(path, &(struct page){title, runs->about, FLAME_CSS CHARTS_CSS SUMMARY_CSS, FLAME_SCRIPT},
                     write_body, runs, error);
}
