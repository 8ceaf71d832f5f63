/* A table in which each value stands once, as pprof and OTLP have them. */
#include "watchdogd/stacks/export.h"

struct dictionary dictionary_create(json_t *zero)
{
    struct dictionary dictionary = {json_array(), json_object()};

    dictionary_enter(&dictionary, zero);
    return dictionary;
}

json_int_t dictionary_enter(struct dictionary *dictionary, json_t *value)
{
    AUTO_JSON json_t *owned = value;
    AUTO_FREE char *key = json_dumps(owned, JSON_COMPACT | JSON_ENCODE_ANY);
    const json_t *known = key ? json_object_get(dictionary->index, key) : NULL;
    json_int_t position = (json_int_t)json_array_size(dictionary->list);

    if (known || !key || json_array_append(dictionary->list, owned) < 0)
        return json_integer_value(known);
    json_object_set_new_nocheck(dictionary->index, key, json_integer(position));
    return position;
}

void dictionary_free(struct dictionary *dictionary)
{
    json_decref(dictionary->list);
    json_decref(dictionary->index);
}
