/* CSV as RFC 4180 has it, with any one-character separator: its rows, its cells and their values. */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"

enum { CSV_CELLS_MAX = 64 };

struct csv {
    char *rest; /* the text that is still to be read; reading overwrites it */
    char separator;
    int next_line;
};

struct csv_row {
    int line;
    size_t count;
    char *cell[CSV_CELLS_MAX]; /* trimmed, pointing into the text */
};

/* Returns 1 with a row, or 0 at the end. A message does not name the line; `row->line` has it. */
int csv_read(struct csv *csv, struct csv_row *row, struct error *error);

/* An apostrophe goes before whatever a spreadsheet would take for a formula; csv_read takes it off. */
void csv_write_cell(FILE *to, const char *text, char after);

bool cell_is_blank(const char *cell);

/* A whole number from 1 if `count`, or else seconds. A blank gives NAN. A message starts with `column`. */
int cell_read_number(const char *cell, const char *column, bool count, char separator, double *value,
                     struct error *error);
