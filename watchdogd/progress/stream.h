/* One file or pipe of output: which program writes it, and which of its lines are progress. */
#pragma once

#include "watchdogd/progress/content.h"
#include "watchdogd/progress/program.h"
#include "watchdogd/progress/program_list.h"

struct stream;

/* What a job's streams share. */
struct streams_common {
    struct app_rule_set rule_set;
    struct application *forced;   /* by --prebench-app */
    struct pattern *user_pattern; /* by --prebench-progress */
    bool user_seen;               /* from its first match on, nothing else is progress */
    struct program_list program_list;
    struct progress progress;
    /* Optional: called right after a line that raised a sign, or changed the size or the outcome. */
    void (*on_change)(void *context, const struct stream *stream);
    void *context;
};

/* Where steps come from. A better source replaces a worse one. */
enum step_source { SOURCE_LINES, SOURCE_APP_PROFILE, SOURCE_USER_PATTERN, SOURCE_COUNT };

enum writer { WRITER_UNKNOWN, WRITER_LIVES, WRITER_GONE };

/* Start from tracker_add_stream. */
struct stream {
    struct streams_common *common;
    struct lines lines;
    struct content content;
    bool standard;    /* it is the job's own standard output or error, where Slurm writes too */
    bool preexisting; /* what is being fed may be from earlier jobs, so only its last program counts */
    double now_s;
    double marked_s;      /* of its latest progress, or -1 */
    int64_t marked_bytes; /* its length then */
    int64_t summarised;   /* lines at this time */
    int64_t settled_bytes, settled_pending;
    double steps[SOURCE_COUNT]; /* since the tracker last took them */

    struct program program;
    int64_t program_number;
    int64_t program_from; /* in bytes */
    double program_since_s;
    int64_t rank;          /* srun's label on the program's lines, or -1 */
    int64_t foreign_lines; /* new lines in a row that the profile has no use for */
    bool finished_before;  /* an earlier program in it has finished well */
    enum writer writer;    /* of the current program; set by whoever can see processes */

    uint64_t user_last;
    double user_step, user_total;
};

void stream_feed(struct stream *stream, const char *data, size_t length, double now_s);
/* Call it at each poll: a line that keeps growing without an end, as a row of dots does, is progress too. */
void stream_settle(struct stream *stream, double now_s);
/* The output has ended. */
void stream_flush(struct stream *stream);

/* What follows is the start of a new file. How the old one would have ended is not known. */
void stream_restart(struct stream *stream);
/* Some of the output was skipped. */
void stream_skip(struct stream *stream, int64_t bytes);
/* Enters its program's outcome in the program list, and forgets the program. */
void stream_close_program(struct stream *stream);

/* Its sign of that type, or NULL. */
const struct sign *stream_sign(const struct stream *stream, enum sign_type type);
