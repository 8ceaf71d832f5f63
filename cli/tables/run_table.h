/* Runs as files that users exchange: CSV tables and JSON lines. */
#pragma once

#include "common/store/store.h"

/* Visits each run in `text`, which it overwrites. It stops at the first fault, named as "PATH:LINE: cause".
 * The visitor's `damaged`, if given, gets the names of the columns that are ignored. */
int run_table_read(char *text, const char *path, const struct record_visitor *visitor, struct error *error);

void run_table_write_header(FILE *to);
void run_table_write_row(FILE *to, const struct record *record);
