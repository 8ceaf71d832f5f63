/* Advice as JSON. doc/advice.md lists the keys. */
#pragma once

#include "cli/advice/advice.h"

/* Returns a new reference, or NULL without memory. */
json_t *advice_encode(const struct advice *advice);
