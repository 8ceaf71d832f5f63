/* The parts of one or more profiles, to be shown together. */
#pragma once

#include "common/base/counter_map.h"
#include "watchdogd/stacks/stacks.h"

/* Start from zeros. */
struct selection {
    size_t count;
    struct stacks *part;
};

/* Walks every stack of a selection:  for (struct cursor at = {0}; selection_next(selection, &at);) */
struct cursor {
    const struct stacks *part;
    const struct stack *stack;
    size_t part_index, next;
};
bool selection_next(const struct selection *selection, struct cursor *cursor);

static inline const char *cursor_label(const struct cursor *cursor, const char *key)
{
    return stacks_label(cursor->part, cursor->stack, key);
}

static inline const char *cursor_function(const struct cursor *cursor, size_t depth)
{
    return stacks_function(cursor->part, cursor->stack->frames[depth]);
}

static inline const char *cursor_module(const struct cursor *cursor, size_t depth)
{
    return stacks_module(cursor->part, cursor->stack->frames[depth]);
}

/* Takes over `part`, whatever the result. */
int selection_add(struct selection *selection, struct stacks *part);
void selection_free(struct selection *selection);

/* Keeps the samples whose label matches one of the globs, which | separates. */
void selection_filter(struct selection *selection, const char *key, const char *globs);

#define LABEL_KEYS "job, step, rank, process, pid, node, user, group, account, state or env.NAME"
bool label_is_known(const char *key);
