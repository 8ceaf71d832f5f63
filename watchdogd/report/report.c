#include "watchdogd/report/report.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "common/model/event_text.h"
#include "common/model/step.h"
#include "watchdogd/report/summary.h"

/* Allows for the clocks of two nodes, and for NFS's caches. */
static const double stale_slack_s = 60;

bool status_is_stale(const struct record *record, double unix_s)
{
    return record->outcome == OUTCOME_RUNNING &&
           unix_s - record->updated > 2 * record->verdict.refresh_s + stale_slack_s;
}

double status_elapsed_s(const struct record *record, double unix_s)
{
    bool ticking = record->outcome == OUTCOME_RUNNING && !text_equal(record->verdict.state, "suspended") &&
                   !status_is_stale(record, unix_s);

    return record->total_s + (ticking ? fmax(unix_s - record->updated, 0) : 0);
}

struct short_text pace_text(double pace_s)
{
    struct short_text pace = {"-"};

    if (pace_s >= 0.1)
        TEXT_FORMAT(pace.text, "%s/step", DURATION(pace_s));
    else if (pace_s > 0)
        TEXT_FORMAT(pace.text, "%.0f/s", 1 / pace_s);
    return pace;
}

static void write_position(FILE *to, const struct position *position)
{
    char step[80];

    if (!position->counter[0] && text_equal(position->app, "generic"))
        return;
    position_describe(position, step, sizeof(step));
    fprintf(to, "  Program:   %s%s%s", position->app, position->phase[0] ? ", " : "", position->phase);
    if (step[0])
        fprintf(to, ", %s", step);
    if (position->pace_s > 0)
        fprintf(to, ", %s", pace_text(position->pace_s).text);
    fputc('\n', to);
}

static void write_limits(FILE *to, const struct record *record)
{
    const struct verdict_summary *verdict = &record->verdict;

    if (isnan(verdict->expected_s) && !(verdict->refresh_s > 0) && record->total_s < SHORT_JOB_S) {
        fprintf(to, "  Expected:  not looked up, since it ended so soon\n");
    } else if (isnan(verdict->expected_s)) {
        fprintf(to, "  Expected:  unknown; no good run to compare with\n");
    } else {
        char source[64] = "as given";

        if (!verdict->given && !verdict->baseline_runs)
            TEXT_SET(source, "its total at the usual pace");
        else if (!verdict->given)
            TEXT_FORMAT(source, "%lld good run%s%s", (long long)verdict->baseline_runs,
                        text_plural(verdict->baseline_runs),
                        verdict->borrowed ? " on other kinds of node" : "");
        fprintf(to, "  Expected:  %s (%s); warn at %s", DURATION(verdict->expected_s), source,
                DURATION(verdict->warn_s));
        if (isfinite(verdict->act_s))
            fprintf(to, ", %s at %s", record->action, DURATION(verdict->act_s));
        fputc('\n', to);
    }
    if (isfinite(verdict->progress_s) && isfinite(verdict->stall_s))
        fprintf(to, "  Progress:  last seen at %s; stall limit %s\n", DURATION(verdict->progress_s),
                DURATION(verdict->stall_s));
    if (verdict->snoozed_until > 0)
        fprintf(to, "  Snoozed:   until %s\n", DATE(verdict->snoozed_until));
}

static void write_node(FILE *to, const struct record *record)
{
    const struct calibration *calibration = &record->calibration;
    bool late = false;
    char text[600];

    for (size_t i = 0; i < record->event_count; i++)
        late |= text_equal(record->events[i].kind, "overrun") || text_equal(record->events[i].kind, "slow");
    if (calibration->time > 0) {
        calibration_describe(calibration, record->node, text, sizeof(text));
        fprintf(to, "  Node:      %s\n", text);
    }
    if (!late)
        return;
    fprintf(to, "  Blame:     %s\n",
            calibration_is_slow(calibration) ? "the node, at least in part: it was slow when the job began"
            : calibration->condition != CONDITION_FINE ? "unknown, since the node's speed was not measured"
            : isfinite(calibration->relative)
                ? "not the node: it had its usual speed when the job began"
                : "unknown, since the node has nothing to be compared with yet");
}

static void write_gpus(FILE *to, const struct gpu_use *gpus)
{
    int64_t count = gpus->allocated > gpus->held ? gpus->allocated : gpus->held;
    bool measured = gpus->seconds > 0;

    if (!count)
        return;
    if (gpus->cause[0] && !gpus->used)
        fprintf(to, "  GPUs:      %lld", (long long)count);
    else
        fprintf(to, "  GPUs:      %lld of %lld seen at work", (long long)gpus->used, (long long)count);
    if (gpus->model[0])
        fprintf(to, " (%s)", gpus->model);
    if (measured && isfinite(gpus->use_percent))
        fprintf(to, "; mean use %.0f%%", gpus->use_percent);
    if (measured && isfinite(gpus->memory_bytes) && isfinite(gpus->memory_total_bytes))
        fprintf(to, "; peak memory %.1f of %.1f GiB", gpus->memory_bytes / (1 << 30),
                gpus->memory_total_bytes / (1 << 30));
    if (measured && isfinite(gpus->power_w))
        fprintf(to, "; mean power %.0f W", gpus->power_w);
    if (gpus->cause[0])
        fprintf(to, "; use unknown, since %s", gpus->cause);
    fputc('\n', to);
}

void report_write(FILE *to, const struct record *record, bool kept, double unix_s)
{
    struct summary summary;

    fprintf(to, "Job %s (%s)", record->job, record->job_name);
    if (record->step_id != NO_STEP)
        fprintf(to, ", step %lld", (long long)record->step_id);
    fprintf(to, ", attempt %lld, on %s, started %s\n", (long long)record->restart + 1, record->node,
            DATE(record->started));
    summary_make(&summary, record, kept, unix_s);
    for (int i = 0; i < SUMMARY_LINES; i++)
        if (summary.line[i][0])
            fprintf(to, "  %s:%*s%s\n", summary_labels[i], (int)(10 - strlen(summary_labels[i])), "",
                    summary.line[i]);
    fputc('\n', to);
    report_write_details(to, record);
}

void report_write_details(FILE *to, const struct record *record)
{
    char text[CONFIGURATION_TEXT];

    configuration_describe(&record->configuration, text, sizeof(text));
    fprintf(to, "  Workload:  %s%s on %s\n", record->workload, record->named ? "" : " (derived)", text);
    write_node(to, record);
    write_gpus(to, &record->gpus);
    write_position(to, &record->position);
    write_limits(to, record);
    for (size_t i = 0; i < record->event_count; i++) {
        const struct event *event = &record->events[i];

        event_reason(event, text, sizeof(text));
        fprintf(to, "  %-10s at %s, %s: %s.\n             %s\n",
                !event_is_about_run(event)   ? "Notice:"
                : event->level == LEVEL_WARN ? "Warning:"
                                             : "Action:",
                DURATION(event->seconds), event->kind, text,
                event->response[0] ? event->response : event->advice);
    }
    if (record->diagnosis.cause[0])
        fprintf(to, "  Diagnosis: at %s, %s.\n", DURATION(record->diagnosis.seconds), record->diagnosis.text);
    if (record->diagnosis.report[0])
        fprintf(to, "  Page:      %s\n", record->diagnosis.report);
    for (size_t i = 0; i < record->kept_count; i++)
        fprintf(to, "  Kept:      %s\n", record->kept[i].text);
    for (size_t i = 0; i < record->note_count; i++)
        fprintf(to, "  Note:      %s\n", record->notes[i].text);
}
