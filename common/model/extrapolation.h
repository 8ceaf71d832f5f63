/* Runs that are cut short on purpose: when one has shown its pace, and how long all of it would have taken.
 */
#pragma once

#include "common/model/record.h"

/* Whether the run has made the steps that its user's --prebench-stop-after asks for, and has more to make. */
bool extrapolation_is_due(const struct record *record, const struct settings *settings);

/* Tells the user that the run is cut short. */
void extrapolation_describe(const struct record *record, char *line, size_t size);

/* Seconds for a step once the run has warmed up, or NAN. */
double extrapolation_pace_s(const struct record *record);

/* The time until its counter would have reached `total_steps`. NAN if its pace is not known, or if it is past
 * that step. */
double extrapolate(const struct record *record, double total_steps);
