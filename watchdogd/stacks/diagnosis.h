/* Why a job is where it is, in one sentence. A pure function. */
#pragma once

#include "common/model/record.h"
#include "watchdogd/stacks/selection.h"

/* Sets the cause and the text. The record says whether the job was thought stuck, and how its node was. */
void diagnose(const struct selection *selection, const struct record *record, struct diagnosis *diagnosis);

/* For when there is no profile. */
void diagnose_nothing(const char *failure, struct diagnosis *diagnosis);
bool diagnosis_is_nothing(const struct diagnosis *diagnosis);

/* How the profile was taken and what it lacks, as a sentence. `nodes` is how many the job had, or 0. */
void selection_describe(const struct selection *selection, int64_t nodes, char *text, size_t size);
