/* Progress as new content, for any output: which lines are new, and what is amiss when they are not. */
#pragma once

#include "common/model/progress.h"
#include "watchdogd/progress/line_summary.h"

enum { MEMORY_BITS = 10, MEMORY_WAYS = 4, LABELS = 64 };

/* Recent hashes. One that has been forgotten passes for new, which errs on the side of the job. */
struct memory {
    uint32_t tags[1 << MEMORY_BITS][MEMORY_WAYS];
};

struct value_label {
    uint32_t name;
    bool was_finite;
    bool others_move; /* other values have changed while this one was not finite */
    int64_t streak;
    double since_s;
};

/* Start from zeros. */
struct content {
    struct memory lines, measured;
    struct value_label labels[LABELS];

    /* Since the last new line. */
    int64_t repeats;
    int64_t rounds;
    uint64_t first_repeat;
    /* Since the last new value. */
    int64_t frozen_lines;
    int64_t moves; /* lines with new values, ever */
    int64_t moves_at_nan;
    uint32_t nan_label;

    struct sign repeat, frozen, nan;
    bool changed; /* a sign has appeared or grown; the caller clears it */
};

/* Returns whether the line is new. Values are judged only in `unknown` output: a profile knows them better.
 */
bool content_take(struct content *content, const struct line *line, bool unknown, double now_s);

/* Drops the signs, but remembers the lines. */
void content_clear_signs(struct content *content);
