/* The files that are followed for one job. Use it with the job's ids: any call can block on a dead mount. */
#pragma once

#include "watchdogd/follow/tail.h"
#include "watchdogd/progress/progress.h"

enum { FILES_MOST = 64 };

struct followed {
    struct tail tail;
    bool named; /* by --prebench-watch */
    bool readable;
};

/* Start from zeros. */
struct files {
    struct followed *file[FILES_MOST];
    size_t count;
    bool pattern_unmatched;
    struct error problem; /* the latest reason that a file could not be followed */
};

/* Follows `path` from `offset`, unless it is followed already, under any name. NULL if there is no room. */
struct followed *files_add(struct files *files, const char *path, int64_t offset);

/* The same for a file that may be left from an earlier run: if it has not changed since the Unix time
 * `started`, what it holds is passed over. */
struct followed *files_add_found(struct files *files, const char *path, double started);

/* Adds what the comma-separated globs match now. Relative ones start from `directory`. */
void files_match(struct files *files, const char *patterns, const char *directory, double started);

/* Reads what is new. Returns how much the files grew. */
int64_t files_read(struct files *files, struct progress *progress, double now_s);

bool files_any_readable(const struct files *files);
/* Whether something that the user asked us to watch cannot be seen. */
bool files_miss_named(const struct files *files);
void files_free(struct files *files);
