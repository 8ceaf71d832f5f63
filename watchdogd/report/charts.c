/* The plots of a run's page. Each writes nothing for what it has no figures of. */
#include <math.h>

#include "common/base/text.h"
#include "common/html/html.h"
#include "common/html/plot.h"
#include "watchdogd/report/page.h"

static const struct axis run_time = {.label = "run time", .from_zero = true, .unit = AXIS_DURATIONS};

enum { MARKS_MAX = 8, POINTS_SHOWN_MAX = 40 };

struct marks {
    size_t count;
    struct plot_mark item[MARKS_MAX];
};

/* One far beyond the run's end would squeeze the curve. */
static void mark_time(struct marks *marks, const struct record *record, const char *label, double seconds,
                      const char *tone)
{
    if (seconds > 0 && seconds < 4 * record->total_s)
        marks->item[marks->count++] = (struct plot_mark){label, seconds, true, tone};
}

static void mark_incident(struct marks *marks, const struct record *record)
{
    const struct verdict_summary *verdict = &record->verdict;
    const struct event *event = record_main_event(record);
    const struct event *warning = NULL;

    mark_time(marks, record, "expected end", verdict->expected_s, "good");
    mark_time(marks, record, "overrun limit", verdict->act_s, "limit");
    if (!event)
        return;
    for (const struct event *each = record->events; each <= event; each++)
        if (each->level == LEVEL_WARN && text_equal(each->kind, event->kind))
            warning = each;
    mark_time(marks, record, "trouble began", event->onset_s, "bad");
    if (event->onset_s > 0 && verdict->level > LEVEL_NONE &&
        event->onset_s + verdict->stall_s <= event->seconds &&
        (text_equal(event->kind, "stalled") || text_equal(event->kind, "looping")))
        mark_time(marks, record, "stall limit", event->onset_s + verdict->stall_s, "limit");
    if (warning)
        mark_time(marks, record, "warning", warning->seconds, "warn");
    if (event->level == LEVEL_ACT)
        mark_time(marks, record, action_names[event->action], event->seconds, "bad");
}

void charts_progress(FILE *to, const struct run_data *run)
{
    const struct record *record = &run->record;
    const struct curve *curve = &record->curve;
    /* The curve counts steps from the run's start, and its clock stands still while containers start. A
     * counter that began again shows fewer steps than were made. */
    bool restarted = curve_steps(curve) > record->position.step;
    double skipped = fmax(record->position.step - curve_steps(curve), 0);
    double startup_s = fmax(record->startup_s, 0);
    struct band band = run->band;
    struct marks marks = {0};
    double steps[CURVE_POINTS + 1];
    double seconds[CURVE_POINTS + 1];
    char label[80];
    char name[48];

    for (size_t i = 0; i < curve->count; i++) {
        steps[i] = skipped + curve->points[i].steps;
        seconds[i] = startup_s + curve->points[i].seconds;
    }
    /* A run that has stopped getting anywhere goes on flat. */
    steps[curve->count] = skipped + curve_steps(curve);
    seconds[curve->count] = fmax(record->total_s, curve->count ? seconds[curve->count - 1] : 0);
    for (size_t i = 0; i < BAND_POINTS; i++) {
        band.seconds[i] += startup_s;
        band.fewest[i] += skipped;
        band.most[i] += skipped;
    }
    mark_incident(&marks, record);
    TEXT_FORMAT(label, "%ss%s", counter_words(record->position.counter).text,
                restarted ? " of all stages" : "");
    TEXT_FORMAT(name, "%zu good run%s", band.runs, text_plural((int64_t)band.runs));
    const struct plot_series series[] = {{"this run", curve->count < 3 ? PLOT_LINE_POINTS : PLOT_LINE,
                                          curve->count + 1, seconds, steps, NULL, NULL},
                                         {band.runs > 1 ? "the slowest" : name, PLOT_GUIDE, BAND_POINTS,
                                          band.seconds, band.fewest, NULL, NULL}};

    if (curve->count)
        plot_write(to,
                   &(struct plot){
                       .title = "Progress",
                       .x = run_time,
                       .y = {.label = label, .from_zero = skipped < curve_steps(curve), .unit = AXIS_COUNTS},
                       .series = series,
                       .series_count = band.runs ? 2 : 1,
                       .band = {band.runs > 1 ? name : NULL, band.runs > 1 ? BAND_POINTS : 0, band.seconds,
                                band.fewest, band.most},
                       .marks = marks.item,
                       .mark_count = marks.count});
}

void charts_convergence(FILE *to, const struct run_data *run)
{
    const struct stored_timeline *timeline = run->timeline;
    const struct plot_mark marks[] = {
        {"NaN or infinite from here", timeline->broken_step > 0 ? timeline->broken_step : NAN, true, "bad"},
        {"threshold", timeline->threshold, false, "good"}};
    bool searches = timeline->search[0];
    double steps[TIMELINE_STEPS];
    double forces[TIMELINE_STEPS];
    double objectives[TIMELINE_STEPS];
    char label[80];
    char title[96];

    for (size_t i = 0; i < timeline->step_count; i++) {
        steps[i] = timeline->steps[i].step;
        forces[i] = fabs(timeline->steps[i].force);
        objectives[i] = timeline->steps[i].objective;
    }
    struct plot_series series = {NULL, timeline->step_count > POINTS_SHOWN_MAX ? PLOT_LINE : PLOT_LINE_POINTS,
                                 timeline->step_count, steps, .y = forces};
    struct plot plot = {title,
                        {.label = label, .unit = AXIS_COUNTS},
                        {.label = "residual (program's unit)", .log = true},
                        &series,
                        1,
                        .marks = marks,
                        .mark_count = COUNT_OF(marks)};

    if (searches)
        TEXT_FORMAT(label, "steps of the %s", timeline->search);
    else
        TEXT_FORMAT(label, "%ss", counter_words(run->record.position.counter).text);
    TEXT_FORMAT(title, "Convergence of the %s", timeline->search);
    plot_write(to, &plot);
    TEXT_FORMAT(title, "Energy%s%s", searches ? " during the " : "", timeline->search);
    series.y = objectives;
    plot.y = (struct axis){.label = "energy (program's unit)"};
    plot.mark_count = 1;
    plot_write(to, &plot);
}

enum { LINES_MAX = 4 };
#define AT(member) offsetof(struct resources, member)

static const struct resource_chart {
    const char *title, *unit;
    double scale;
    bool level; /* otherwise a total, whose rate is shown */
    struct {
        const char *name;
        size_t offset;
    } lines[LINES_MAX];
} resource_charts[] = {
    {"CPU", "threads", 1, false, {{"running", AT(cpu_s)}, {"waiting for a CPU", AT(queue_s)}}},
    {"Memory", "MiB", 1 << 20, true, {{"resident", AT(memory_bytes)}}},
    {"Page faults", "a second", 1, false, {{"minor", AT(minor_faults)}, {"major", AT(major_faults)}}},
    {"Reads and writes",
     "MB/s",
     1e6,
     false,
     {{"read", AT(read_bytes)},
      {"written", AT(written_bytes)},
      {"from disk", AT(disk_read_bytes)},
      {"to disk", AT(disk_written_bytes)}}},
    {"Network (the whole node)",
     "MB/s",
     1e6,
     false,
     {{"received", AT(node_received_bytes)}, {"sent", AT(node_sent_bytes)}}},
    {"Available memory (the whole node)", "GiB", 1 << 30, true, {{"available", AT(node_available_bytes)}}},
};

static double value_at(const struct resources *point, size_t offset)
{
    return *(const double *)((const char *)point + offset);
}

static void write_resource(FILE *to, const struct resource_chart *chart,
                           const struct stored_timeline *timeline)
{
    const struct resources birth = {0};
    struct plot_series series[LINES_MAX];
    double values[LINES_MAX][TIMELINE_POINTS];
    double seconds[TIMELINE_POINTS];
    size_t count = 0;

    for (; count < LINES_MAX && chart->lines[count].name; count++) {
        for (size_t i = 0; i < timeline->point_count; i++) {
            const struct resources *now = &timeline->points[i];
            const struct resources *before = i ? now - 1 : &birth;
            double value = value_at(now, chart->lines[count].offset);
            double span_s = now->seconds - before->seconds;

            seconds[i] = now->seconds;
            /* The kernel counts CPU time in hundredths of a second. */
            if (!chart->level)
                value = span_s < 0.1 ? NAN : (value - value_at(before, chart->lines[count].offset)) / span_s;
            values[count][i] = value / chart->scale;
        }
        series[count] =
            (struct plot_series){.name = chart->lines[count].name,
                                 .style = timeline->point_count < 8 ? PLOT_LINE_POINTS : PLOT_LINE,
                                 .count = timeline->point_count,
                                 .x = seconds,
                                 .y = values[count]};
    }
    plot_write(to, &(struct plot){.title = chart->title,
                                  .x = run_time,
                                  .y = {.label = chart->unit, .from_zero = true},
                                  .series = series,
                                  .series_count = count});
}

static void write_gpus(FILE *to, const struct stored_timeline *timeline)
{
    enum { USE, MEMORY, POWER, CHARTS };
    static const struct {
        const char *title, *unit, *line;
    } charts[CHARTS] = {
        {"GPU use", "%", "mean of its GPUs"}, {"GPU memory", "GiB", "in use"}, {"GPU power", "W", "drawn"}};
    const struct gpu_point birth = {0};
    size_t count = timeline->gpu_point_count;
    double values[CHARTS][TIMELINE_POINTS];
    double seconds[TIMELINE_POINTS];

    for (size_t i = 0; i < count; i++) {
        const struct gpu_point *now = &timeline->gpu_points[i];
        const struct gpu_point *before = i ? now - 1 : &birth;
        double span_s = now->asked_s > before->asked_s ? now->asked_s - before->asked_s : NAN;

        seconds[i] = now->seconds;
        /* The totals are rounded, so they can fall a little while a GPU rests. */
        values[USE][i] = round(fabs(1000 * (now->busy_s - before->busy_s) / span_s)) / 10;
        values[MEMORY][i] = now->memory_bytes / (1 << 30);
        values[POWER][i] = (now->energy_j - before->energy_j) / span_s;
    }
    for (size_t i = 0; i < CHARTS; i++)
        plot_write(to,
                   &(struct plot){.title = charts[i].title,
                                  .x = run_time,
                                  .y = {.label = charts[i].unit, .from_zero = true},
                                  .series = &(struct plot_series){charts[i].line,
                                                                  count < 8 ? PLOT_LINE_POINTS : PLOT_LINE,
                                                                  count, seconds, values[i], NULL, NULL},
                                  .series_count = 1});
}

void charts_resources(FILE *to, const struct stored_timeline *timeline)
{
    for (size_t i = 0; i < COUNT_OF(resource_charts); i++)
        write_resource(to, &resource_charts[i], timeline);
    write_gpus(to, timeline);
}

void charts_cores(FILE *to, const struct stored_timeline *timeline)
{
    const struct cpu_load *end = timeline->cpus + timeline->cpu_count;
    bool allocated = false;

    for (const struct cpu_load *cpu = timeline->cpus; cpu < end; cpu++)
        allocated |= cpu->own;
    fputs("<div class=\"cores\">", to);
    for (const struct cpu_load *first = timeline->cpus; first < end; first++) {
        const struct cpu_load *cpu = timeline->cpus;

        while (cpu->core != first->core)
            cpu++;
        if (cpu != first)
            continue;
        fputs("<div class=\"core\">", to);
        for (; cpu < end; cpu++) {
            double threads = fmax(cpu->threads, 0);

            if (cpu->core == first->core)
                html_printf(to, "<div class=\"cpu%s%s\" style=\"--load:%.0f%%\"><b>%lld</b>%.1f</div>",
                            threads > 1.3 ? " crowded" : "", allocated && !cpu->own ? " foreign" : "",
                            60 * fmin(threads, 1), (long long)cpu->cpu, threads);
        }
        fputs("</div>", to);
    }
    fputs("</div>\n<p class=\"muted\">Each frame is a core. Below each CPU's number is how many of the "
          "job's threads wanted it, on average. A dashed one is outside the allocation.</p>\n",
          to);
}
