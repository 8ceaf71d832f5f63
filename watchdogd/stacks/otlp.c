/* Profiles as a JSON body for OTLP/HTTP, by opentelemetry-proto 1.11. */
#include "common/base/text.h"
#include "common/base/version.h"
#include "watchdogd/stacks/export.h"

enum { STRINGS, MAPPINGS, FUNCTIONS, LOCATIONS, STACKS, ATTRIBUTES, TABLE_COUNT };

/* JSON numbers cannot hold 64 bits. */
static json_t *wide(double value)
{
    return json_sprintf("%.0f", value > 0 && value < 9e18 ? value : 0);
}

static json_int_t string(struct dictionary *tables, const char *text)
{
    return dictionary_enter(&tables[STRINGS], json_string(text));
}

static json_int_t attribute(struct dictionary *tables, const char *key, const char *value)
{
    return dictionary_enter(
        &tables[ATTRIBUTES],
        json_pack("{s:I, s:{s:s}}", "keyStrindex", string(tables, key), "value", "stringValue", value));
}

static json_int_t location(struct dictionary *tables, const char *function, const char *module)
{
    json_int_t file =
        dictionary_enter(&tables[MAPPINGS], json_pack("{s:I}", "filenameStrindex",
                                                      string(tables, module[0] ? module : function)));
    json_int_t name =
        dictionary_enter(&tables[FUNCTIONS], json_pack("{s:I}", "nameStrindex", string(tables, function)));

    return dictionary_enter(&tables[LOCATIONS],
                            json_pack("{s:I, s:[{s:I}], s:[I]}", "mappingIndex", file, "lines",
                                      "functionIndex", name, "attributeIndices",
                                      attribute(tables, "profile.frame.type",
                                                text_equal(module, KERNEL_MODULE) ? "kernel" : "native")));
}

static json_t *encode_sample(struct dictionary *tables, const struct cursor *at)
{
    json_t *locations = json_array();

    for (size_t i = at->stack->depth; i-- > 0;)
        json_array_append_new(locations,
                              json_integer(location(tables, cursor_function(at, i), cursor_module(at, i))));
    json_int_t stack = dictionary_enter(&tables[STACKS], json_pack("{s:o}", "locationIndices", locations));

    return json_pack("{s:I, s:[I], s:[o]}", "stackIndex", stack, "attributeIndices",
                     attribute(tables, "thread.state", cursor_label(at, "state")), "values",
                     wide((double)(at->stack->ns - at->stack->exported_ns)));
}

static json_t *encode_profile(struct dictionary *tables, const struct stacks_head *head, bool on_cpu,
                              double from_s)
{
    AUTO_JSON json_t *type =
        json_pack("{s:I, s:I}", "typeStrindex", string(tables, on_cpu ? "cpu" : "off_cpu"), "unitStrindex",
                  string(tables, "nanoseconds"));

    return json_pack("{s:O, s:O, s:o, s:o, s:o, s:[]}", "sampleType", type, "periodType", type, "period",
                     wide((double)head->period_ns), "timeUnixNano", wide(1e9 * (head->time + from_s)),
                     "durationNano", wide(1e9 * (head->seconds - from_s)), "samples");
}

static void add_attribute(json_t *list, const char *key, const char *value)
{
    json_array_append_new(list, json_pack("{s:s, s:{s:s}}", "key", key, "value", "stringValue", value));
}

/* Pyroscope makes labels only of strings, so numbers are strings too, but for the one with a set type. */
static void add_labels(json_t *list, json_t *labels)
{
    static const char *const names[][2] = {
        {"job", "slurm.job.id"},         {"step", "slurm.step.id"},
        {"rank", "slurm.task.rank"},     {"account", "slurm.account"},
        {"node", "host.name"},           {"user", "process.user.name"},
        {"group", "process.group.name"}, {"process", "process.executable.name"},
    };
    const char *key = NULL;
    json_t *value = NULL;
    char name[320];

    json_object_foreach (labels, key, value) {
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (text_equal(key, names[i][0]))
                add_attribute(list, names[i][1], json_string_value(value));
        if (text_after(key, "env.") &&
            TEXT_FORMAT(name, "process.environment_variable.%s", text_after(key, "env.")))
            add_attribute(list, name, json_string_value(value));
        if (text_equal(key, "pid"))
            json_array_append_new(list, json_pack("{s:s, s:{s:o}}", "key", "process.pid", "value", "intValue",
                                                  wide(strtod(json_string_value(value), NULL))));
    }
}

static json_t *encode_resource(const struct stacks *part, size_t process, json_t *by_type)
{
    json_t *attributes = json_array();
    json_t *profiles = json_array();
    const char *type = NULL;
    json_t *profile = NULL;

    add_attribute(attributes, "service.name", "slurm");
    add_labels(attributes, part->labels);
    add_labels(attributes, json_array_get(part->processes, process));
    json_object_foreach (by_type, type, profile)
        json_array_append(profiles, profile);
    return json_pack("{s:{s:o}, s:[{s:{s:s, s:s}, s:o}]}", "resource", "attributes", attributes,
                     "scopeProfiles", "scope", "name", "prebench", "version", PREBENCH_VERSION, "profiles",
                     profiles);
}

static void encode_part(struct dictionary *tables, struct stacks *part, double from_s, json_t *resources)
{
    AUTO_JSON json_t *by_process = json_array();

    for (size_t i = 0; i < json_array_size(part->processes); i++)
        json_array_append_new(by_process, json_object());
    for (struct cursor at = {0}; selection_next(&(struct selection){1, part}, &at);) {
        json_t *by_type = json_array_get(by_process, (size_t)at.stack->process);
        bool on_cpu = at.stack->state == THREAD_ON_CPU;
        const char *type = on_cpu ? "on" : "off";

        if (at.stack->count == at.stack->exported_count)
            continue;
        if (!json_object_get(by_type, type))
            json_object_set_new(by_type, type, encode_profile(tables, &part->head, on_cpu, from_s));
        json_array_append_new(json_object_get(json_object_get(by_type, type), "samples"),
                              encode_sample(tables, &at));
    }
    for (size_t i = 0; i < json_array_size(by_process); i++)
        if (json_object_size(json_array_get(by_process, i)))
            json_array_append_new(resources, encode_resource(part, i, json_array_get(by_process, i)));
}

json_t *otlp_encode(const struct selection *selection, double from_s)
{
    static const char *const keys[TABLE_COUNT] = {"stringTable",   "mappingTable", "functionTable",
                                                  "locationTable", "stackTable",   "attributeTable"};
    struct dictionary tables[TABLE_COUNT];
    json_t *resources = json_array();
    json_t *lists = json_object();

    for (int i = 0; i < TABLE_COUNT; i++)
        tables[i] = dictionary_create(i == STRINGS ? json_string("") : json_object());
    for (size_t i = 0; i < selection->count; i++)
        encode_part(tables, &selection->part[i], from_s, resources);
    for (int i = 0; i < TABLE_COUNT; i++) {
        json_object_set(lists, keys[i], tables[i].list);
        dictionary_free(&tables[i]);
    }
    json_object_set_new(lists, "linkTable", json_pack("[{}]"));
    return json_pack("{s:o, s:o}", "resourceProfiles", resources, "dictionary", lists);
}
