/* With --prebench-profile=always, each step has its nodes' daemons sample it. */
#pragma once

#include "spank_prebench/step.h"

/* As root, before any task. A script's options are withheld from its steps, so this leaves them a mark. */
void sampling_prepare(spank_t spank, const struct step *step);
/* As the user, in each task. It never waits. */
void sampling_enter(spank_t spank, const struct step *step);
