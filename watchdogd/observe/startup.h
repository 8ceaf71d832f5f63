/* The clock of container start-up: the time for which a job waits for a container runtime while no container
 * runs. */
#pragma once

#include "common/model/notice.h"
#include "common/model/observation.h"
#include "watchdogd/observe/container_runtime.h"

/* What one poll finds. An age is NAN if there is no such process. */
struct sighting {
    double command_age_s;   /* of the oldest command that has not started a container before the last poll */
    double container_age_s; /* of the oldest container that is running */
    double newest_age_s;    /* of the newest of all these */
    bool loading;
};

/* Start from zeros, or from what the launch or an earlier observer has measured. */
struct startup_meter {
    struct startup startup;
    bool begun;
    double at_s;
    bool was_loading;
    int64_t latest_container; /* its start, in ticks since the boot */
    struct image_facts image;
    int64_t namings; /* attempts to find its name */
};

/* Pure. A start-up's beginning and end come from the ages, so they need not fall on a poll. */
void startup_account(struct startup_meter *meter, const struct sighting *sighting, double limit_s,
                     double now_s);
void startup_measure(struct startup_meter *meter, const struct process_set *processes, double limit_s,
                     double now_s);

/* For a run that has ended: tells the remedy if start-up took longer than the rest. */
void startup_review(const struct startup_meter *meter, bool preloaded, double total_s,
                    struct notices *notices);
