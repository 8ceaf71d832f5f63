/* A table in which each value stands once, as pprof and OTLP have them. */
#pragma once

#include "common/base/cleanup.h"

struct dictionary {
    json_t *list;
    json_t *index;
};

/* Takes over `zero`, which both formats want as the first entry. */
struct dictionary dictionary_create(json_t *zero);
/* Takes over `value`, and returns its position. */
json_int_t dictionary_enter(struct dictionary *dictionary, json_t *value);
void dictionary_free(struct dictionary *dictionary);
