/* Stack profiles, timelines and pages in a user's folder of the store. Every function here must run
 * with that user's uid, and can block. */
#pragma once

#include "common/store/store.h"
#include "watchdogd/stacks/selection.h"

enum { ANY_OCCASION = -1 };
/* A compute node makes pages too, in memory that no job is charged for. */
enum { PAGE_STACKS_ENOUGH = 2 * STACKS_MAX };

/* The run's key, as sampling_run_key gives it; outside Slurm, its name. */
void record_run_key(const struct record *record, char key[RUN_KEY_SIZE]);

int profile_store_put_stacks(int folder, const char *key, const struct stacks *stacks, struct error *error);

/* Adds the parts of one profile of the run: the one that began at `time` if that is above zero, or else the
 * latest of that occasion. For any occasion, a profile of the whole run goes before the latest.
 * It reads no further part once it has `enough` stacks. `damaged`, if given, gets each file that is faulty.
 */
int profile_store_select(int folder, const struct record *record, int occasion, double time, size_t enough,
                         void (*damaged)(void *context, const char *message), struct selection *selection);

/* `timeline` may be NULL. */
void profile_store_put_timeline(int folder, const struct record *record, const json_t *timeline);
/* A new reference, or NULL. */
json_t *profile_store_get_timeline(int folder, const struct record *record);

/* Where the run's page goes, as an absolute path. */
bool profile_store_page_path(int folder, const struct record *record, char path[PAGE_PATH_SIZE]);
