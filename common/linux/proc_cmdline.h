/* A process's arguments or its environment. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Start from zeros. */
struct words {
    char **word; /* ends with NULL */
    size_t count;
    char *data;
};

/* `entry` is "cmdline" or "environ". */
int words_read(int64_t pid, const char *entry, struct words *words);
/* The word that follows the first `option`, or "". */
const char *words_value(const struct words *words, const char *option);
void words_free(struct words *words);
