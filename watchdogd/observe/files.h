/* The files that are followed for one job. Use it with the job's uid and gid: any call can block on a dead
 * mount. */
#pragma once

#include "common/linux/process.h"
#include "watchdogd/observe/tail.h"
#include "watchdogd/progress/tracker.h"

enum { FILES_MAX = 64 };

struct followed {
    struct tail tail;
    struct stream *stream; /* the tracker's */
    bool named;            /* by --prebench-watch */
    bool found;            /* neither that nor one of the job's standard streams */
    bool readable;
    int64_t grown;  /* at the last poll */
    size_t open_at; /* the last poll that saw a process writing it */
    struct process_id writer;
};

/* Start from zeros and a tracker. */
struct files {
    struct tracker *tracker;
    size_t polls;
    struct followed *file[FILES_MAX];
    size_t count;
    bool pattern_unmatched;
    struct error problem; /* the latest reason that a file could not be followed */
};

/* Follows a standard stream from `offset`, unless it is followed already, under any name. NULL if there is no
 * room. */
struct followed *files_add(struct files *files, const char *path, int64_t offset);

/* The same for a file that may be left from an earlier run: if it has not changed since the Unix time
 * `started`, what it holds is skipped. */
struct followed *files_add_found(struct files *files, const char *path, double started);

/* Adds what the comma-separated globs match now. Relative ones start from `directory`. */
void files_match(struct files *files, const char *patterns, const char *directory, double started);

/* Notes that a process has this file open for writing. Returns whether it is followed. */
bool files_note_open(struct files *files, const struct stat *status);

/* Feeds what is new to the tracker. Returns how much the files grew. */
int64_t files_read(struct files *files, double now_s);

bool files_any_readable(const struct files *files);
/* Whether a file cannot be seen that the user asked us to watch, or that the job is known to be writing. */
bool files_miss_named(const struct files *files);
void files_free(struct files *files);
