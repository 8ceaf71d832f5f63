/* What each core of this node was last found to do. The daemon writes it in its runtime_dir; tasks read it.
 */
#pragma once

#include "common/model/calibration.h"

#define CACHE_FILE "calibration.json"

struct cached_core {
    char threads[48];
    enum node_condition condition;
    double gflops;
    double relative;
    double stamp_s; /* on the steady clock */
};

/* Start from cache_init. */
struct calibration_cache {
    char boot_id[40];
    struct calibration fine;    /* the latest such; the memory figures are the node's, not a core's */
    struct calibration trouble; /* the latest that was slow or taken */
    size_t count;
    struct cached_core cores[CORES_MAX];
};

void cache_init(struct calibration_cache *cache);
/* The cache is usable after a failure too. One that is missing, or from before a reboot, is just empty. */
int cache_load(int dir, struct calibration_cache *cache, struct error *error);
int cache_save(int dir, const struct calibration_cache *cache, struct error *error);

void cache_add(struct calibration_cache *cache, const struct measurement *measurement, double now_s);
/* Returns false unless each of the CPUs has a result that is young enough. */
bool cache_find(const struct calibration_cache *cache, const struct cpus *cpus, double now_s,
                struct calibration *found);
/* Whether measuring the CPUs would only repeat recent measurements. */
bool cache_covers(const struct calibration_cache *cache, const struct cpus *cpus, double now_s);
