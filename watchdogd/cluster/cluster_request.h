/* What prebench-helper does in the site's folder, as the service account. */
#pragma once

#include "common/base/error.h"

/* Does each of these that the request has, in this order:
 *   "switch"  the service account's name: replies with the off switch;
 *   "stall"   leaves a mark for the brake;
 *   "brake"   counts the marks, and replies with "braked";
 *   "case"    files it;
 *   "bundle"  gathers "event" for a digest. */
int cluster_serve(const json_t *request, json_t *reply, struct error *error);
