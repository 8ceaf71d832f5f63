/* Loads an image on all of a job's nodes at once, by a step of that job. A script may reach them by ssh, past
 * every hook. */
#pragma once

#include "common/base/spawn.h"
#include "spank_prebench/image/image_request.h"

/* Fails if the step did not answer from every node. A node's refusal is an answer, and no failure. */
int image_load_all_nodes(const struct image_request *request, struct deadline *deadline,
                         struct image_answer *answer, struct error *error);
