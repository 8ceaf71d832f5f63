/* Follows one file by its name, through truncation and replacement. It holds no descriptor between reads: an
 * open file would keep the job from removing its folder on NFS, and opening makes NFS look for new data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "common/error.h"

enum tail_break {
    TAIL_REWRITTEN, /* what follows is the start of a new file */
    TAIL_SKIPPED,   /* the file grew faster than we read; what follows starts anywhere in a line */
};

struct tail_sink {
    void (*bytes)(void *context, const char *data, size_t length);
    void (*breaks)(void *context, enum tail_break how);
    void *context;
};

struct tail {
    char *path; /* owned */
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

/* Adds a line of our own to the end of the file. */
int tail_append(struct tail *tail, const char *line);
