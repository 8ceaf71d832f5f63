/* How a run went, for its page, in bounded space: resource use, cores, convergence and the end of its log. */
#pragma once

#include "watchdogd/observe/files.h"
#include "watchdogd/observe/gpu.h"
#include "watchdogd/observe/resources.h"

enum { TIMELINE_VERSION = 1, TIMELINE_POINTS = 48, TIMELINE_STEPS = 160, LOG_TAIL_BYTES = 4096 };

struct search_step {
    double step;
    double objective;
    double force;
};

struct cpu_load {
    int64_t cpu;
    int64_t core;   /* its lowest CPU */
    bool own;       /* in the job's allocation */
    double threads; /* that were ready to run there, on average */
};

/* Totals since the start, but for the memory. */
struct gpu_point {
    double seconds;
    double asked_s, busy_s, energy_j;
    double memory_bytes;
};

/* A timeline as it is stored. */
struct stored_timeline {
    size_t point_count, step_count, cpu_count, gpu_point_count;
    struct resources points[TIMELINE_POINTS];
    struct gpu_point gpu_points[TIMELINE_POINTS];
    struct search_step steps[TIMELINE_STEPS];
    struct cpu_load cpus[512];
    char search[WORD_SIZE]; /* empty if the steps are those of dynamics, with only an energy */
    double threshold;
    double broken_step; /* from which a value has been NaN or infinite, or 0 */
    char log[256];
    char tail[LOG_TAIL_BYTES + 1];
};

/* Start from zeros. Most runs are short, and never touch most of its pages. */
struct timeline {
    struct resource_meter meter;
    json_t *ready; /* by CPU, threads x seconds */
    double ready_s;
    int search_index;
    int64_t steps_seen; /* as the search counts them */
    struct stored_timeline
        stored; /* its older steps are thinned; the CPUs and the log are added on encoding */
};

/* Call it at each poll. It reads the processes the more rarely, the longer the run. */
void timeline_poll(struct timeline *timeline, const struct process_set *processes,
                   const struct tracker *tracker, double now_s);
void timeline_note_gpus(struct timeline *timeline, const struct gpu_meter *gpus, double now_s);
/* `cpus` is the job's allocation. It reads the end of the log that last had news. */
json_t *timeline_encode(const struct timeline *timeline, const char *cpus, const struct files *files);
void timeline_release(struct timeline *timeline);

/* The caller frees the result. NULL if the object is not a timeline. */
struct stored_timeline *timeline_decode(const json_t *object);
