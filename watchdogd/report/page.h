/* A job's report as one page that stands alone, and the plots and flame graphs in it. */
#pragma once

#include "common/model/record.h"
#include "watchdogd/observe/timeline.h"
#include "watchdogd/report/overview.h"
#include "watchdogd/stacks/selection.h"

/* An array can have thousands of runs. Only the first odd ones are shown in full. */
enum { REPORT_RUNS_MAX = 20, PAGE_ROWS_MAX = 1000, BAND_POINTS = 33 };

/* How many steps the workload's other good runs had made by these times. */
struct band {
    size_t runs;
    double seconds[BAND_POINTS], fewest[BAND_POINTS], most[BAND_POINTS];
};

struct run_data {
    struct record record;
    bool kept; /* by its workload */
    struct selection selection;
    struct stored_timeline *timeline; /* NULL if there is none */
    struct band band;
};

/* All that the store has on some runs of a job. Start from zeros. */
struct report_data {
    struct overview overview; /* finished before any run is added; or empty for a page of one run */
    size_t added;
    struct run_data *item[REPORT_RUNS_MAX]; /* with gaps */
    char job_name[128], about[200];
};

/* With the uid of the folder's user. `damaged` may be NULL. */
int report_data_add(struct report_data *runs, int folder, const struct record *record,
                    void (*damaged)(void *context, const char *message));
void report_data_free(struct report_data *runs);

/* "-" is standard output. */
int page_save(const char *path, const char *job, const struct report_data *runs, struct error *error);

#define CHARTS_CSS                                                                                           \
    ".cores{display:flex;flex-wrap:wrap;gap:6px}.core{display:flex;gap:2px;padding:3px;border-radius:6px;"   \
    "border:1px solid var(--rule)}.cpu{width:2.6rem;padding:2px 0;border-radius:4px;text-align:center;"      \
    "font-size:.75rem;background:color-mix(in srgb,var(--good) var(--load),var(--panel))}"                   \
    ".cpu.crowded{background:color-mix(in srgb,var(--bad) 55%,var(--panel))}"                                \
    ".cpu.foreign{outline:2px dashed var(--warn)}.cpu b{display:block}"

/* Each of these writes nothing for what it has no figures of. */
void charts_progress(FILE *to, const struct run_data *run);
void charts_convergence(FILE *to, const struct run_data *run);
void charts_resources(FILE *to, const struct stored_timeline *timeline);
void charts_cores(FILE *to, const struct stored_timeline *timeline);

#define FLAME_CSS                                                                                            \
    ".flame{font:12px/19px ui-monospace,monospace;color:#1a1a1a;margin-bottom:1rem}"                         \
    ".flame div{min-width:0}.flame .calls{display:flex}"                                                     \
    ".flame button{display:block;width:100%;height:20px;padding:0;text-indent:3px;border:0;font:inherit;"    \
    "color:inherit;text-align:left;white-space:nowrap;overflow:hidden;text-overflow:ellipsis;"               \
    "cursor:pointer;background:hsl(var(--hue) 75% 76%);box-shadow:inset -1px -1px var(--paper)}"             \
    ".flame button:hover,.flame button:focus-visible{filter:brightness(1.1)}"                                \
    ".flame .plain{background:#c9ced6}.flame .zoomed{width:100%!important}"                                  \
    ".flame .diagnosed{font-weight:700;box-shadow:inset 0 0 0 2px #a01818}.flame .found{background:#f2a8f0}" \
    ".flame .calls:has(>.zoomed)>:not(.zoomed){display:none}"                                                \
    ".search{margin-bottom:.4rem;font:inherit}@media print{.search{display:none}}"

/* A click widens a box and its callers to the whole graph. A graph is one Tab stop, with arrow keys inside.
 */
#define FLAME_SCRIPT                                                                                         \
    "for (const graph of document.querySelectorAll('.flame')) {\n"                                           \
    "  const buttons = [...graph.querySelectorAll('button')];\n"                                             \
    "  const zoom = to => {\n"                                                                               \
    "    for (const box of graph.querySelectorAll('.zoomed')) box.classList.remove('zoomed');\n"             \
    "    for (let box = to; box; box = box.parentElement.closest('.box')) box.classList.add('zoomed');\n"    \
    "  };\n"                                                                                                 \
    "  graph.addEventListener('click', event => {\n"                                                         \
    "    if (event.target.matches('button')) zoom(event.target.parentElement);\n"                            \
    "  });\n"                                                                                                \
    "  graph.addEventListener('keydown', event => {\n"                                                       \
    "    const box = event.target.parentElement;\n"                                                          \
    "    const next = {ArrowUp: box.parentElement.closest('.box'), ArrowDown: box.querySelector('.box'),\n"  \
    "      ArrowLeft: box.previousElementSibling, ArrowRight: box.nextElementSibling}[event.key];\n"         \
    "    if (next) { event.preventDefault(); next.firstChild.focus(); }\n"                                   \
    "  });\n"                                                                                                \
    "  document.addEventListener('keydown', event => { if (event.key === 'Escape') zoom(null); });\n"        \
    "  graph.previousElementSibling.addEventListener('input', event => {\n"                                  \
    "    const wanted = event.target.value.toLowerCase();\n"                                                 \
    "    for (const button of buttons)\n"                                                                    \
    "      button.classList.toggle('found', !!wanted && "                                                    \
    "button.textContent.toLowerCase().includes(wanted));\n"                                                  \
    "  });\n"                                                                                                \
    "}\n"

/* Of the samples on the CPU, or of those off it. With none, it writes nothing, not even the heading. The
 * functions that `diagnosis` names are marked. */
void flame_write(FILE *to, const struct selection *selection, bool on_cpu, const char *heading,
                 const char *diagnosis);

/* A helper request, with the job's uid and gids. It can block.
 * The request has "store" and "record"; "history" if there is a newer timeline to keep; and "time" if the
 * profile that began then is to be diagnosed, with any "failure" of it. The reply has the "diagnosis". A run
 * that has one gets its page. */
int serve_explain(const json_t *request, json_t *reply, struct error *error);

/* The same for a run that has ended. Its record matters more, so a failure is ignored. */
void explain_end(int folder, const struct record *record, const json_t *timeline);
