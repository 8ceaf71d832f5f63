/* Records as text for people. */
#pragma once

#include "common/base/duration.h"
#include "common/model/record.h"

/* What happened to one run, and why. It is `kept` until its workload forgets it. */
void report_write(FILE *to, const struct record *record, bool kept, double unix_s);
/* Only the part of that below its summary. */
void report_write_details(FILE *to, const struct record *record);

/* A status is replaced only now and then, so this runs its clock on to the present. */
double status_elapsed_s(const struct record *record, double unix_s);
/* "2.5s/step", or "40/s" for fast steps. */
struct short_text pace_text(double pace_s);
/* Whether a running job's node has been silent for longer than it should. */
bool status_is_stale(const struct record *record, double unix_s);
