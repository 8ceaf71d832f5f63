/* A run as `prebench status` shows it at the time `unix_s`. */
#pragma once

#include "cli/tables/table.h"
#include "common/model/record.h"

void status_add_row(struct table *table, const struct record *record, double unix_s);
/* The record, and what follows from it: elapsed_s, expected_end and stale. */
json_t *status_encode(const struct record *record, double unix_s);
