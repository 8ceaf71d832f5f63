#include "watchdogd/daemon/metrics.h"

#include <string.h>

#include "common/base/counter_map.h"
#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/linux/prefix.h"
#include "watchdogd/daemon/job.h"
#include "watchdogd/loop/log.h"
#include "watchdogd/notify/format.h"

enum { SERIES_MAX = 128 };

static void add(struct metrics *metrics, const char *kind, enum action action, int more)
{
    char labels[96];

    TEXT_FORMAT(labels, "kind=\"%s\",action=\"%s\"", kind, action_names[action]);
    if (!json_object_get(metrics->events, labels) && json_object_size(metrics->events) >= SERIES_MAX)
        TEXT_FORMAT(labels, "kind=\"other\",action=\"%s\"", action_names[action]);
    counter_map_add(metrics->events, labels, more);
}

/* Prometheus sees no increase in a series that begins at one. */
static void begin(struct metrics *metrics)
{
    if (metrics->events)
        return;
    metrics->events = json_object();
    metrics->started = clock_unix_s();
    for (int kind = 0; kind < KIND_COUNT; kind++)
        for (int action = 0; action_names[action]; action++)
            add(metrics, kind_names[kind], action, 0);
}

void metrics_count(struct metrics *metrics, const struct event *event)
{
    begin(metrics);
    add(metrics, plain_kind(event->kind), event->action, 1);
}

static void write_head(FILE *to, const char *name, const char *help)
{
    fprintf(to, "# HELP prebench_%s %s\n# TYPE prebench_%s %s\n", name, help, name,
            text_ends_with(name, "_total") ? "counter" : "gauge");
}

static void write_one(FILE *to, const char *name, const char *help, int64_t value)
{
    write_head(to, name, help);
    fprintf(to, "prebench_%s %" PRId64 "\n", name, value);
}

static void write_jobs(FILE *to, const struct manager *manager)
{
    int64_t counts[LEVEL_ACT + 1] = {0};
    const struct job *job = NULL;

    LIST_FOREACH (job, &manager->jobs, link)
        counts[job->model.record.verdict.level]++;
    write_head(to, "jobs", "Watched jobs, by the level of their worst finding.");
    for (int level = 0; level <= LEVEL_ACT; level++)
        fprintf(to, "prebench_jobs{level=\"%s\"} %" PRId64 "\n", level_names[level], counts[level]);
}

static void write_outbox(FILE *to, const struct outbox *outbox)
{
    static const char *const families[][2] = {{"outbox_waiting", "Messages in the queue."},
                                              {"outbox_sent_total", "Messages sent; a digest is one."},
                                              {"outbox_failures_total", "Tries that failed."},
                                              {"outbox_dropped_total", "Messages that were given up."}};

    for (size_t i = 0; i < COUNT_OF(families); i++) {
        write_head(to, families[i][0], families[i][1]);
        for (int channel = 0; channel < CHANNEL_COUNT; channel++) {
            const struct outbox_counts *counts = outbox_counts(outbox, channel);

            fprintf(to, "prebench_%s{channel=\"%s\"} %" PRId64 "\n", families[i][0], channel_names[channel],
                    (int64_t[]){counts->waiting, counts->sent, counts->failures, counts->dropped}[i]);
        }
    }
}

static void write_all(FILE *to, const struct manager *manager)
{
    const struct action_gate *gate = &manager->gate;
    json_t *events = manager->metrics.events;

    write_head(to, "build_info", "The daemon's release.");
    fputs("prebench_build_info{version=\"" PREBENCH_VERSION "\"} 1\n", to);
    write_one(to, "start_time_seconds", "When the daemon started.", (int64_t)manager->metrics.started);
    write_one(to, "policy_stale", "1 if the last reload was refused.", manager->policy_stale);
    write_one(to, "switched_off", "1 if an off switch was off when last read.",
              gate->off_switch.off || manager->policy.switched_off);
    write_one(to, "store_failing", "1 if the last read of the site's folder failed.", gate->failing);
    write_one(to, "braked_total", "Times that the brake held for a job.", gate->braked);
    write_jobs(to, manager);
    write_head(to, "events_total", "Warnings (action none) and actions.");
    for (void *at = json_object_iter(events); at; at = json_object_iter_next(events, at))
        fprintf(to, "prebench_events_total{%s} %.0f\n", json_object_iter_key(at),
                json_number_value(json_object_iter_value(at)));
    write_outbox(to, manager->outbox);
}

/* Returns whether it wrote the file. */
static bool refresh(struct manager *manager)
{
    struct metrics *metrics = &manager->metrics;
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *to = open_memstream(&text, &size);

    if (!to)
        return false;
    begin(metrics);
    write_all(to, manager);
    fclose(to);
    uint64_t hash = text ? hash_text(HASH_START, text) : metrics->written;

    if (hash == metrics->written)
        return false;
    int r = file_replace(AT_FDCWD, metrics->path, text, size, FILE_PUBLIC);
    bool failed = r < 0;

    if (failed && !metrics->failing)
        log_write(LOG_WARNING, "cannot write the metrics to %s: %s", metrics->path, strerror(-r));
    metrics->failing = failed;
    metrics->written = failed ? 0 : hash;
    return !failed;
}

void metrics_tend(struct manager *manager)
{
    struct metrics *metrics = &manager->metrics;
    char path[sizeof(metrics->path)];

    if (metrics->pause.source ||
        policy_expand(manager->policy.metrics, manager->node, path, sizeof(path), NULL) < 0)
        return;
    if (metrics->path[0] && !text_equal(path, metrics->path)) {
        unlink(metrics->path);
        metrics->written = 0;
    }
    TEXT_FORMAT(metrics->path, "%s", path);
    /* The daemon tends the metrics after whatever wakes it. */
    if (path[0] && (refresh(manager) || manager->job_count))
        timer_set(&metrics->pause, manager->loop.event, manager->poll_s, NULL, NULL);
}

void metrics_stop(struct metrics *metrics)
{
    if (metrics->path[0])
        unlink(metrics->path);
    timer_stop(&metrics->pause);
    json_decref(metrics->events);
}
