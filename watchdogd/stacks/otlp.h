/* Profiles as a JSON body for OTLP/HTTP, by opentelemetry-proto 1.11. */
#pragma once

#include "watchdogd/stacks/selection.h"

/* Pyroscope takes no other spelling. */
#define OTLP_CONTENT_TYPE "application/json"

/* What has not been exported yet, as of `from_s` into the profile. Each process is a resource, with a profile
 * of its time on the CPU and one of its time off it. Returns a new reference. */
json_t *otlp_encode(const struct selection *selection, double from_s);
