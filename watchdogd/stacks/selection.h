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

/* The value of a label, or of "state"; "" if the sample has none. */
const char *cursor_label(const struct cursor *at, const char *key);
const char *cursor_function(const struct cursor *at, size_t depth);
const char *cursor_module(const struct cursor *at, size_t depth);
/* How many of its frames come before the kernel's. */
size_t cursor_user_depth(const struct cursor *at);

/* Takes over `part`, whatever the result. */
int selection_add(struct selection *selection, struct stacks *part);
void selection_free(struct selection *selection);

/* Keeps the samples whose label matches one of the globs, which | separates. */
void selection_filter(struct selection *selection, const char *key, const char *globs);

#define LABEL_KEYS "job, step, rank, process, pid, node, user, group, account, state or env.NAME"
bool label_is_known(const char *key);
