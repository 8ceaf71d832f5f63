/* The stored runs of one workload, and which of them compare. */
#pragma once

#include "common/model/record.h"

/* Start from zeros. */
struct runs {
    struct record *run; /* oldest first */
    size_t count;
};

/* For a record_visitor, with the runs as its context. */
int runs_add(void *runs, const struct record *record);
void runs_free(struct runs *runs);

/* One script runs small and large problems, whose times say nothing of each other. This drops the runs of all
 * sizes but one: of those that have the words `wanted`, the one that was run in most ways, or else last.
 * Returns how many runs it dropped, or -ENOENT if no size contains a `wanted` that is not empty. */
int runs_keep_one_size(struct runs *runs, const char *wanted, char size[SIZE_TEXT]);

/* Makes the runs that did only a part of the work `unfinished`, so that they give no time. Runs that all
 * begin at the same place, such as from one restart file, do compare. */
void runs_mark_partial(struct runs *runs);

/* How long a run that was cut short would have taken, or NAN. Its last step is `total_steps` if that is above
 * zero, or else as given to its sweep, as a whole run had it, or as its program stated. */
double runs_extrapolate(const struct runs *runs, const struct record *trial, int64_t total_steps);

/* Whether its build is only its image's name, as it is if the user named none. */
bool run_build_is_image(const struct record *run);

/* Whether two runs were set up alike in all but the named respects. */
enum { IGNORE_NOTHING = 0, IGNORE_SCALE = 1, IGNORE_BUILD = 2 };
bool runs_are_alike(const struct record *a, const struct record *b, unsigned ignore);
