/* --prebench-exclusive on the node. */
#pragma once

#include "spank_prebench/launch.h"

/* In task_init. Returns false if the step is refused; the last notice then says why. */
bool sharing_check(spank_t spank, struct launch *launch, struct notices *notices);
