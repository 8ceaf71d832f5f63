/* How a run ended, from its exit status and from what was seen of it. */
#pragma once

#include "common/model/step.h"
#include "watchdogd/verdict/verdict.h"

/* Names the run's environment and build after its image, unless they have names. */
void record_take_image(struct record *record, const struct claim *claim);
/* Once the clock has been set back to the claim: adds the time that the launch spent on the image. */
void record_begin(struct record *record, const struct claim *claim);

/* Copies how far the run has got. Returns whether its configuration has changed, and so its baseline. */
bool record_follow(struct record *record, const struct observation *observation);

/* The record must have its exit status, if that is known, and its whole time. */
void record_conclude(struct record *record, const struct observation *observation, double poll_s);
