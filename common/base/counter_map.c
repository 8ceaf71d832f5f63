#include "common/base/counter_map.h"

#include <string.h>

double counter_map_get(const json_t *counters, const char *name)
{
    return json_number_value(json_object_get(counters, name));
}

void counter_map_add(json_t *counters, const char *name, double amount)
{
    json_object_set_new_nocheck(counters, name, json_real(counter_map_get(counters, name) + amount));
}

static int larger_first(const void *a, const void *b, void *counters)
{
    const char *first = *(const char *const *)a;
    const char *second = *(const char *const *)b;
    double difference = counter_map_get(counters, second) - counter_map_get(counters, first);

    return difference > 0 ? 1 : difference < 0 ? -1 : strverscmp(first, second);
}

const char **counter_map_ranking(json_t *counters)
{
    const char **names = calloc(json_object_size(counters) + 1, sizeof(*names));
    size_t count = 0;

    if (!names)
        return NULL;
    for (void *at = json_object_iter(counters); at; at = json_object_iter_next(counters, at))
        names[count++] = json_object_iter_key(at);
    qsort_r(names, count, sizeof(*names), larger_first, counters);
    return names;
}
