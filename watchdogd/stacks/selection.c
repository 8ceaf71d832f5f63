#include "watchdogd/stacks/selection.h"

#include <fnmatch.h>
#include <string.h>

#include "common/base/text.h"

bool selection_next(const struct selection *selection, struct cursor *cursor)
{
    for (; cursor->part_index < selection->count; cursor->part_index++, cursor->next = 0) {
        cursor->part = &selection->part[cursor->part_index];
        if (cursor->next < cursor->part->count) {
            cursor->stack = &cursor->part->stack[cursor->next++];
            return true;
        }
    }
    return false;
}

int selection_add(struct selection *selection, struct stacks *part)
{
    struct stacks *parts = reallocarray(selection->part, selection->count + 1, sizeof(*parts));

    if (!parts) {
        stacks_free(part);
        return -ENOMEM;
    }
    selection->part = parts;
    parts[selection->count++] = *part;
    *part = (struct stacks){0};
    return 0;
}

void selection_free(struct selection *selection)
{
    for (size_t i = 0; i < selection->count; i++)
        stacks_free(&selection->part[i]);
    free(selection->part);
    *selection = (struct selection){0};
}

static bool matches(const char *globs, const char *value)
{
    AUTO_FREE char *copy = strdup(globs);

    for (char *rest = copy; rest;)
        if (fnmatch(strsep(&rest, "|"), value, 0) == 0)
            return true;
    return text_equal(globs, value);
}

void selection_filter(struct selection *selection, const char *key, const char *globs)
{
    for (size_t i = 0; i < selection->count; i++) {
        struct stacks *part = &selection->part[i];
        size_t kept = 0;

        for (size_t j = 0; j < part->count; j++)
            if (matches(globs, stacks_label(part, &part->stack[j], key)))
                part->stack[kept++] = part->stack[j];
            else
                free(part->stack[j].frames);
        part->count = kept;
    }
}

bool label_is_known(const char *key)
{
    static const char *const keys[] = {"job",  "step", "rank",  "process", "pid",
                                       "node", "user", "group", "account", "state"};
    const char *variable = text_after(key, "env.");

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (text_equal(key, keys[i]))
            return true;
    return variable && variable[0];
}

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

json_t *tally_ranking(json_t *counters)
{
    AUTO_FREE const char **names = calloc(json_object_size(counters) + 1, sizeof(*names));
    json_t *ranking = json_array();
    size_t count = 0;

    if (!names)
        return ranking;
    for (void *at = json_object_iter(counters); at; at = json_object_iter_next(counters, at))
        names[count++] = json_object_iter_key(at);
    qsort_r(names, count, sizeof(*names), larger_first, counters);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(ranking, json_string_nocheck(names[i]));
    return ranking;
}
