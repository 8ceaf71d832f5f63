/* Makes one image ready on this node. */
#pragma once

#include "common/base/spawn.h"
#include "spank_prebench/image/image_info.h"

/* `answer` starts from zeros, but for earlier notices. */
void image_load(const struct image_request *request, const struct host *host, struct deadline *deadline,
                struct image_answer *answer);
