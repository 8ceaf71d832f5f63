/* What a line says, for a program that we know nothing about: its content apart from clocks, and its values.
 */
#pragma once

#include "watchdogd/progress/lines.h"

enum { READINGS_MAX = 16 };

/* A real number, NaN or infinity in the line, known by the word before it or else by its column. */
struct reading {
    uint32_t label;
    enum { READING_FINITE, READING_NAN, READING_INFINITE } value;
    bool assigned; /* after = or : */
    bool vital;    /* named like the quantity that a computation is about */
};

struct line_summary {
    uint64_t content;  /* a hash of all but the clocks */
    uint64_t measured; /* the same without whole numbers, which are usually counters */
    bool has_real;
    size_t reading_count;
    struct reading readings[READINGS_MAX];
};

void summarise_line(const struct line *line, struct line_summary *summary);
