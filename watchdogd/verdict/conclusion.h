/* How a run ended, from its exit status and from what was seen of it. */
#pragma once

#include "watchdogd/verdict/verdict.h"

/* Copies how far the run has got. Returns whether its problem's size has changed, and so its baseline. */
bool record_follow(struct record *record, const struct observation *observation);

/* The record must have its exit status, if that is known, and its whole time. */
void record_conclude(struct record *record, const struct observation *observation);
