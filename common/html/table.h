/* A table of texts, for a terminal or a page. A column in which every cell is empty is left out. */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"

enum { TABLE_COLUMNS_MAX = 24 };

/* Start from zeros. */
struct table {
    const char *unknown; /* optional: shown for a number that is not finite */
    size_t columns;
    const char *headings[TABLE_COLUMNS_MAX];
    int widths[TABLE_COLUMNS_MAX]; /* of the widest cell, in letters */
    size_t cell_count;
    char *text; /* the cells, row after row, each with its NUL */
    size_t length, size;
    bool failed; /* memory ran out, so the last rows are missing */
};

/* Every row must name the same headings in the same order. One that starts with > is aligned to the right. */
void table_add(struct table *table, const char *heading, const char *text);
void table_add_number(struct table *table, const char *heading, const char *format, double value);
void table_print(FILE *to, const struct table *table);
void table_write_html(FILE *to, const struct table *table);
void table_free(struct table *table);
