#include "tests/fuzz/mutation.h"

#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max);

static size_t pick(unsigned *seed, size_t count)
{
    return (size_t)rand_r(seed) % count;
}

static json_t *edge_value(unsigned *seed)
{
    static json_t *edges;

    if (!edges)
        edges =
            json_loads("[0, 1, -1, 2, 100, 4294967295, 9007199254740992, -9007199254740992, "
                       "9223372036854775807, -9223372036854775808, 0.5, "
                       "1e-300, 1e19, 1e308, -1e308, null, true, false, [], {}, \"\", \"%\", \"%00%1b\", "
                       "\"\\u001b[2J\\n\\u009b\", \"running\", \"finished\", \"strong\", \"act\", \"slow\"]",
                       0, NULL);
    return json_deep_copy(json_array_get(edges, pick(seed, json_array_size(edges))));
}

/* Returns a new reference to what takes the value's place. */
static json_t *mutate_value(json_t *value, unsigned *seed)
{
    char text[5000];

    if (json_object_size(value) && pick(seed, 50)) {
        void *member = json_object_iter(value);

        for (size_t skip = pick(seed, json_object_size(value)); skip; skip--)
            member = json_object_iter_next(value, member);
        json_object_iter_set_new(value, member, mutate_value(json_object_iter_value(member), seed));
    } else if (json_array_size(value) && pick(seed, 3)) {
        size_t at = pick(seed, json_array_size(value));

        json_array_set_new(value, at, mutate_value(json_array_get(value, at), seed));
    } else if (json_is_array(value)) {
        for (size_t more = pick(seed, 8) ? 1 : 50; more; more--)
            json_array_append_new(value, json_object());
    } else if (json_is_string(value) && pick(seed, 2)) {
        size_t length = strnlen(json_string_value(value), 200);

        memset(text, 'x', sizeof(text));
        memcpy(text, json_string_value(value), length);
        length = pick(seed, 8) ? LLVMFuzzerMutate((uint8_t *)text, length, 200) : pick(seed, sizeof(text));
        json_string_setn(value, text, length);
    } else {
        return edge_value(seed);
    }
    return json_incref(value);
}

size_t mutate_json(uint8_t *data, size_t size, size_t max, unsigned seed, void (*complete)(json_t *object))
{
    AUTO_JSON json_t *object = pick(&seed, 4) ? json_loadb((const char *)data, size, 0, NULL) : NULL;

    if (!json_is_object(object))
        return LLVMFuzzerMutate(data, size, max);
    if (!pick(&seed, 3))
        complete(object);
    json_decref(mutate_value(object, &seed));
    size_t length = json_dumpb(object, (char *)data, max, JSON_COMPACT);

    return length < max ? length : max;
}
