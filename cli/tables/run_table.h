/* Runs as files that users exchange (CSV tables and JSON lines), and as `prebench status` shows them. */
#pragma once

#include "common/html/table.h"
#include "common/store/store.h"

/* Visits each run in `file`, which textfile_copy wrote. It stops at the first fault, named as "PATH:LINE:
 * cause". The visitor's `damaged`, if given, gets the names of the columns that are ignored. */
int run_table_read(FILE *file, const char *path, const struct record_visitor *visitor, struct error *error);

void run_table_write_header(FILE *to);
void run_table_write_row(FILE *to, const struct record *record);

void status_add_row(struct table *table, const struct record *record, double unix_s);
/* The record, and what follows from it: elapsed_s, expected_end, earliest_end, latest_end and stale. */
json_t *status_encode(const struct record *record, double unix_s);
