/* A profile's time by labels and by function. */
#include "common/base/duration.h"
#include "watchdogd/stacks/export.h"

enum { FUNCTIONS_SHOWN = 8 };
static const char *const columns[] = {"cpu_s", "off_cpu_s"};

static json_t *member(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new_nocheck(object, key, json_object());
    return json_object_get(object, key);
}

/* The members in the order of their time on the CPU, and then of that off it. */
static json_t *in_order(json_t *object)
{
    AUTO_JSON json_t *weights = json_object();
    json_t *list = json_array();
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (object, key, value)
        counter_map_add(weights, key,
                        counter_map_get(value, columns[0]) + 1e-9 * counter_map_get(value, columns[1]));
    AUTO_FREE const char **ranking = counter_map_ranking(weights);

    for (size_t i = 0; ranking && ranking[i]; i++)
        json_array_append(list, json_object_get(object, ranking[i]));
    return list;
}

static void add_time(json_t *to, const struct stack *stack)
{
    counter_map_add(to, columns[0], stack->state == THREAD_ON_CPU ? (double)stack->ns / 1e9 : 0);
    counter_map_add(to, columns[1], stack->state == THREAD_ON_CPU ? 0 : (double)stack->ns / 1e9);
}

json_t *breakdown_compute(const struct selection *selection, const char *const *keys)
{
    AUTO_JSON json_t *groups = json_object();
    const char *name = NULL;
    json_t *group = NULL;

    for (struct cursor at = {0}; selection_next(selection, &at);) {
        AUTO_JSON json_t *labels = json_object();
        size_t depth = cursor_user_depth(&at);

        for (const char *const *key = keys; *key; key++)
            json_object_set_new(labels, *key, json_string(cursor_label(&at, *key)));
        AUTO_FREE char *id = json_dumps(labels, JSON_COMPACT);

        group = member(groups, id ? id : "");
        json_object_set(group, "labels", labels);
        json_object_set_new(
            group, "samples",
            json_integer(json_integer_value(json_object_get(group, "samples")) + at.stack->count));
        add_time(group, at.stack);
        name = depth ? cursor_function(&at, depth - 1) : "[unknown]";
        json_t *function = member(member(group, "functions"), name);

        json_object_set_new(function, "function", json_string(name));
        add_time(function, at.stack);
    }
    json_object_foreach (groups, name, group)
        json_object_set_new(group, "functions", in_order(json_object_get(group, "functions")));
    return in_order(groups);
}

static void write_column(FILE *to, const json_t *group, const char *column, const char *heading)
{
    AUTO_JSON json_t *times = json_object();
    const json_t *functions = json_object_get(group, "functions");
    double total_s = counter_map_get(group, column);

    if (total_s <= 0)
        return;
    for (size_t i = 0; i < json_array_size(functions); i++)
        counter_map_add(times, json_text_at(json_array_get(functions, i), "function"),
                        counter_map_get(json_array_get(functions, i), column));
    AUTO_FREE const char **ranking = counter_map_ranking(times);

    fprintf(to, "  %s: %s\n", heading, DURATION(total_s));
    for (size_t i = 0; ranking && ranking[i] && i < FUNCTIONS_SHOWN && counter_map_get(times, ranking[i]) > 0;
         i++)
        fprintf(to, "    %5.1f%%  %s\n", 100 * counter_map_get(times, ranking[i]) / total_s, ranking[i]);
}

void breakdown_write(FILE *to, const json_t *groups)
{
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        json_t *labels = json_object_get(group, "labels");
        const char *key = NULL;
        json_t *value = NULL;
        const char *between = "\n";

        json_object_foreach (labels, key, value) {
            fprintf(to, "%s%s=%s", between, key, json_string_length(value) ? json_string_value(value) : "-");
            between = " ";
        }
        fputc('\n', to);
        write_column(to, group, columns[0], "On the CPU");
        write_column(to, group, columns[1], "Off the CPU");
    }
}
