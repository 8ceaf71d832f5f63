/* How a run ended, from its exit status and from what was seen of it. */
#pragma once

#include "watchdogd/verdict/verdict.h"

/* The record must have its exit status, if that is known, and its whole time. */
void record_conclude(struct record *record, const struct observation *observation);
