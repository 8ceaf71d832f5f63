/* For work that a user can steer, and that is done outside that user's job. */
#pragma once

#include "common/base/identity.h"

/* Returns in a child that has the user's uid and gid, and limits. The caller's own process stays root, so the
 * user can neither stop it nor slip away from it. It kills all of the child's descendants once the child has
 * ended, the deadline has passed or the daemon has gone, and then exits. */
int confine(const struct identity *identity, time_t deadline_s, struct error *error);
