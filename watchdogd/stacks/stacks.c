#include "watchdogd/stacks/stacks.h"

#include "common/base/array.h"
#include "common/base/text.h"

enum { NAME_SIZE = 256, FRAMES_TEXT_SIZE = 8 * DEPTH_MAX };
/* The counts of many parts are summed as integers. Times are not, since a job's threads live for centuries.
 */
static const int64_t samples_max = INT64_C(1) << 40;

const char *const thread_state_names[] = {"cpu", "sleep", "io", "stopped", NULL};

const struct field stacks_head_fields[] = {
    FIELD_OF_ENUM(struct stacks_head, occasion, occasion_names),
    FIELD_OF_ENUM(struct stacks_head, sampler, sampler_names),
    FIELDS(struct stacks_head, note, time, seconds, period_ns, lost, cpus),
    FIELD_OF_OBJECT(struct stacks_head, resources, resources_fields),
    {0},
};

static const struct field stack_fields[] = {
    FIELD(struct stack, process),
    FIELD_OF_ENUM(struct stack, state, thread_state_names),
    FIELDS(struct stack, call, count, ns),
    {0},
};

int stacks_init(struct stacks *stacks)
{
    *stacks = (struct stacks){
        .labels = json_object(), .processes = json_array(), .frames = json_array(), .index = json_object()};
    return stacks->labels && stacks->processes && stacks->frames && stacks->index ? 0 : -ENOMEM;
}

void stacks_free(struct stacks *stacks)
{
    for (size_t i = 0; i < stacks->count; i++)
        free(stacks->stack[i].frames);
    free(stacks->stack);
    json_decref(stacks->labels);
    json_decref(stacks->processes);
    json_decref(stacks->frames);
    json_decref(stacks->index);
    *stacks = (struct stacks){0};
}

static int64_t find(const struct stacks *stacks, const char *key)
{
    const json_t *number = json_object_get(stacks->index, key);

    return number ? json_integer_value(number) : -ENOENT;
}

static int64_t enter(struct stacks *stacks, const char *key, size_t number)
{
    json_object_set_new_nocheck(stacks->index, key, json_integer((json_int_t)number));
    return (int64_t)number;
}

static json_t *frame_encode(const char *function, const char *module)
{
    char names[2][NAME_SIZE];

    TEXT_SET(names[0], function);
    TEXT_SET(names[1], module);
    return json_pack("[s, s]", names[0], names[1]);
}

uint32_t stacks_frame(struct stacks *stacks, const char *function, const char *module)
{
    static const char others[] = "[more functions]";
    char key[2 * NAME_SIZE + 8];

    TEXT_FORMAT(key, "f%.255s\n%.255s", function, module);
    int64_t number = find(stacks, key);

    if (number >= 0)
        return (uint32_t)number;
    if (json_array_size(stacks->frames) >= FRAMES_MAX && function != others)
        return stacks_frame(stacks, others, "");
    if (json_array_append_new(stacks->frames, frame_encode(function, module)) < 0)
        return 0;
    return (uint32_t)enter(stacks, key, json_array_size(stacks->frames) - 1);
}

int64_t stacks_process(struct stacks *stacks, json_t *labels)
{
    AUTO_JSON json_t *others = json_pack("{s:s}", "process", "[more processes]");
    AUTO_FREE char *key = json_dumps(labels, JSON_COMPACT);
    int64_t number = key ? find(stacks, key) : 0;

    if (number >= 0)
        return number;
    if (json_array_size(stacks->processes) >= PROCESSES_MAX && others && !json_equal(labels, others))
        return stacks_process(stacks, others);
    return json_array_append(stacks->processes, labels) < 0
               ? 0
               : enter(stacks, key, json_array_size(stacks->processes) - 1);
}

static void write_frames(const struct stack *stack, char text[FRAMES_TEXT_SIZE])
{
    size_t length = 0;

    text[0] = '\0';
    for (size_t i = 0; i < stack->depth && length < FRAMES_TEXT_SIZE; i++)
        length +=
            (size_t)snprintf(text + length, FRAMES_TEXT_SIZE - length, i ? " %u" : "%u", stack->frames[i]);
}

static int append(struct stacks *stacks, const struct stack *stack)
{
    uint32_t *frames =
        ARRAY_GROW(stacks->stack, stacks->count) ? calloc(stack->depth + 1, sizeof(*frames)) : NULL;

    if (!frames)
        return -ENOMEM;
    for (size_t i = 0; i < stack->depth; i++)
        frames[i] = stack->frames[i];
    stacks->stack[stacks->count] = *stack;
    stacks->stack[stacks->count++].frames = frames;
    return 0;
}

void stacks_add(struct stacks *stacks, const struct stack *sample)
{
    char frames[FRAMES_TEXT_SIZE];
    char key[FRAMES_TEXT_SIZE + 64];

    write_frames(sample, frames);
    TEXT_FORMAT(key, "s%lld %d %s %s", (long long)sample->process, sample->state, sample->call, frames);
    int64_t number = find(stacks, key);

    if (number >= 0) {
        stacks->stack[number].count += sample->count;
        stacks->stack[number].ns += sample->ns;
    } else if (stacks->count >= STACKS_MAX / 4 * 3 && sample->depth > 2) {
        struct stack last = *sample;

        last.frames = (uint32_t[]){stacks_frame(stacks, FRAME_CUT, ""), sample->frames[sample->depth - 1]};
        last.depth = 2;
        stacks_add(stacks, &last);
    } else if (stacks->count >= STACKS_MAX || append(stacks, sample) < 0) {
        stacks->head.lost += sample->count;
    } else {
        enter(stacks, key, stacks->count - 1);
    }
}

json_t *stacks_encode(const struct stacks *stacks)
{
    AUTO_JSON json_t *head = fields_encode(stacks_head_fields, &stacks->head);
    json_t *list = json_array();
    char frames[FRAMES_TEXT_SIZE];

    for (size_t i = 0; i < stacks->count; i++) {
        json_t *stack = fields_encode(stack_fields, &stacks->stack[i]);

        write_frames(&stacks->stack[i], frames);
        json_object_set_new(stack, "frames", json_string(frames));
        json_array_append_new(list, stack);
    }
    json_t *object =
        json_pack("{s:i, s:O, s:O, s:O, s:o}", "version", STACKS_VERSION, "labels", stacks->labels,
                  "processes", stacks->processes, "frames", stacks->frames, "stacks", list);

    json_object_update(object, head);
    return object;
}

/* A stored file is its user's to change, and an admin may be reading it. */
static json_t *clean_labels(json_t *labels)
{
    json_t *clean = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    char text[2][NAME_SIZE];

    json_object_foreach (labels, key, value) {
        TEXT_SET(text[0], key);
        TEXT_SET(text[1], json_string_value(value));
        json_object_set_new(clean, text[0], json_string(text[1]));
    }
    return clean;
}

static int decode_stack(struct stacks *stacks, const json_t *object, int64_t *total)
{
    uint32_t frames[DEPTH_MAX];
    struct stack stack = {.frames = frames};
    const char *text = json_text_at(object, "frames");

    if (fields_decode(stack_fields, object, &stack, NULL) < 0 || stack.count < 0 || stack.ns < 0 ||
        stack.count > stack.ns || stack.count > samples_max - *total || stack.process < 0 ||
        (size_t)stack.process >= json_array_size(stacks->processes))
        return -EBADMSG;
    *total += stack.count;
    for (char *end = NULL; *text; text = end) {
        unsigned long frame = strtoul(text, &end, 10);

        if (end == text || frame >= json_array_size(stacks->frames) || stack.depth == DEPTH_MAX)
            return -EBADMSG;
        frames[stack.depth++] = (uint32_t)frame;
    }
    return append(stacks, &stack);
}

int stacks_decode(struct stacks *stacks, const json_t *object, struct error *error)
{
    const json_t *list = json_object_get(object, "stacks");
    json_t *item = NULL;
    size_t i = 0;
    int64_t total = 0;

    if (stacks_init(stacks) < 0)
        return fail_memory(error);
    if (fields_decode(stacks_head_fields, object, &stacks->head, error) < 0)
        return -EBADMSG;
    if (!json_is_array(list) || json_array_size(list) > STACKS_MAX || stacks->head.period_ns <= 0 ||
        stacks->head.lost < 0 || stacks->head.lost > INT32_MAX)
        return fail(error, -EBADMSG, "it is not a profile");
    json_decref(stacks->labels);
    stacks->labels = clean_labels(json_object_get(object, "labels"));
    json_array_foreach (json_object_get(object, "processes"), i, item)
        json_array_append_new(stacks->processes, clean_labels(item));
    json_array_foreach (json_object_get(object, "frames"), i, item)
        json_array_append_new(stacks->frames, frame_encode(json_string_value(json_array_get(item, 0)),
                                                           json_string_value(json_array_get(item, 1))));
    json_array_foreach (list, i, item)
        if (decode_stack(stacks, item, &total) < 0)
            return fail(error, -EBADMSG, "its stack %zu is bad", i + 1);
    return 0;
}
