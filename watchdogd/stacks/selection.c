#include "watchdogd/stacks/selection.h"

#include <fnmatch.h>
#include <string.h>

#include "common/base/array.h"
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

const char *cursor_label(const struct cursor *at, const char *key)
{
    const char *own = json_text_at(json_array_get(at->part->processes, (size_t)at->stack->process), key);

    if (text_equal(key, "state"))
        return thread_state_names[at->stack->state];
    return own[0] ? own : json_text_at(at->part->labels, key);
}

static const char *frame_part(const struct cursor *at, size_t depth, size_t part)
{
    const json_t *text = json_array_get(json_array_get(at->part->frames, at->stack->frames[depth]), part);

    return json_is_string(text) ? json_string_value(text) : "";
}

const char *cursor_function(const struct cursor *at, size_t depth)
{
    return frame_part(at, depth, 0);
}

const char *cursor_module(const struct cursor *at, size_t depth)
{
    return frame_part(at, depth, 1);
}

size_t cursor_user_depth(const struct cursor *at)
{
    size_t depth = at->stack->depth;

    while (depth && text_equal(cursor_module(at, depth - 1), KERNEL_MODULE))
        depth--;
    return depth;
}

int selection_add(struct selection *selection, struct stacks *part)
{
    if (!ARRAY_GROW(selection->part, selection->count)) {
        stacks_free(part);
        return -ENOMEM;
    }
    selection->part[selection->count++] = *part;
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
            if (matches(globs, cursor_label(&(struct cursor){.part = part, .stack = &part->stack[j]}, key)))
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
