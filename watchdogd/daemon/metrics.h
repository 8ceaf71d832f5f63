/* The node's figures, as a file for node_exporter's text-file collector. No label holds anything that a user
 * chose. */
#pragma once

#include "common/model/record.h"
#include "watchdogd/loop/timer.h"

struct manager;

/* Start from zeros. */
struct metrics {
    json_t *events;   /* counts, by their labels */
    double started;   /* Unix time */
    uint64_t written; /* a hash of the file */
    bool failing;
    char path[4096];
    struct timer pause;
};

void metrics_count(struct metrics *metrics, const struct event *event);
/* Replaces the file if a figure has changed, at most once a poll. */
void metrics_tend(struct manager *manager);
/* Removes the file, so that nobody takes old figures for a running daemon's. */
void metrics_stop(struct metrics *metrics);
