/* Records as text for people. */
#pragma once

#include "common/model/record.h"

/* What happened to one run, and why. */
void report_write(FILE *to, const struct record *record, double unix_s);

void status_write_header(FILE *to);
void status_write_row(FILE *to, const struct record *record, double unix_s);
/* A record, with what follows from it at this time: elapsed_s, expected_end and stale. */
json_t *status_encode(const struct record *record, double unix_s);

/* Whether a running job's node has been silent for longer than it should. */
bool status_is_stale(const struct record *record, double unix_s);
