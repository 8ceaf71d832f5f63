/* The verdict's rules, one file for each family of findings. doc/verdicts.md gives the reasons. */
#pragma once

#include "watchdogd/verdict/verdict.h"

void judge_stall(const struct evidence *evidence, struct verdict *verdict);
void judge_overrun(const struct evidence *evidence, struct verdict *verdict);

/* Whether the baseline is good enough to stop a run by. */
bool baseline_can_act(const struct evidence *evidence);
