/* A table of texts, for a terminal or a page. A column in which every cell is empty is left out. */
#pragma once

#include "common/base/wordlist.h"

enum { SHEET_COLUMNS_MOST = 24 };

/* Start from zeros. */
struct sheet {
    size_t columns;
    const char *headings[SHEET_COLUMNS_MOST];
    struct wordlist cells; /* row after row */
};

/* Every row must name the same headings in the same order. One that starts with > is aligned to the right. */
void sheet_add(struct sheet *sheet, const char *heading, const char *text);
void sheet_print(FILE *to, const struct sheet *sheet);
void sheet_write_html(FILE *to, const struct sheet *sheet);
void sheet_free(struct sheet *sheet);
