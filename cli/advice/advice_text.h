/* Advice in words and tables, which the terminal and the page both show. */
#pragma once

#include "cli/advice/advice.h"
#include "cli/advice/candidate.h"
#include "common/html/table.h"

struct label {
    char text[600];
};

/* "host, avx2, 8 nodes". `ignore` leaves facets out, as for runs_are_alike. */
struct label candidate_label(const struct advice *advice, const struct candidate *candidate, unsigned ignore);
/* The same as cells of a row. */
void label_add_columns(struct table *table, const struct advice *advice, const struct candidate *candidate);

/* "node-hours" or "core-hours" */
const char *cost_unit(const struct advice *advice);
/* As many digits as a small cost needs, and no exponent. */
struct label node_hours_text(double node_s);

enum { TIES_NAMED_MAX = 3 };

struct pick_summary {
    const char *title;
    struct label label;
    char figures[128];
    char sbatch[SBATCH_OPTIONS_SIZE];
    char ties[TIES_NAMED_MAX *
              (sizeof(struct label) + 64)]; /* a sentence, if others are within the noise of it */
};

struct advice_text {
    const struct advice *advice;
    char basis[600];
    size_t pick_count;
    struct pick_summary picks[2];
    struct table ranking;
    struct wordlist scaling, break_evens, caveats; /* sentences */
    struct wordlist campaign_notes;
    struct table campaign;
};

void advice_text_make(struct advice_text *summary, const struct advice *advice);
void advice_text_free(struct advice_text *summary);
void advice_text_print(FILE *to, const struct advice *advice);
