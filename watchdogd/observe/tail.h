/* Follows one file by its name, through truncation and replacement. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "common/base/error.h"

struct tail_sink {
    void (*bytes)(void *context, const char *data, size_t length);
    /* What follows is the start of a new file. */
    void (*restart)(void *context);
    /* The file grew faster than we read. What follows starts anywhere in a line. */
    void (*skip)(void *context, int64_t bytes);
    void *context;
};

/* Start from zeros and a path. */
struct tail {
    char *path; /* owned */
    int held;   /* the file, if it is on a local disk, or 0 */
    dev_t device;
    ino_t inode; /* zero until the file has been opened */
    int64_t offset;
    char last[64]; /* the bytes before the offset, to notice a file that was rewritten past it */
    size_t last_length;
    int64_t own_from, own_to; /* our own last message, which is not the job's output */
    double stale_before;      /* what a file last changed before this Unix time holds is not this run's */
};

/* Passes on what is new, but at most about `budget` bytes. Returns how much the file grew. */
int64_t tail_read(struct tail *tail, int64_t budget, const struct tail_sink *sink);
bool tail_is(const struct tail *tail, const struct stat *status);

/* Lets go of a held file that has been deleted, so that its space is freed; with `always`, of any. */
void tail_release(struct tail *tail, bool always);

/* Adds a line of our own to the end of the file. */
int tail_append(struct tail *tail, const char *line);
