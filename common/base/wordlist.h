/* Command lines: a growing list of arguments, and a shell's quoting in both directions. */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"

/* Start from zeros. It owns its words, and once it has any, `word` ends in NULL like an argv. */
struct wordlist {
    char **word;
    size_t count;
    bool failed; /* memory ran out, so a word is missing */
};

void wordlist_add(struct wordlist *words, const char *format, ...) PRINTF(2, 3);
void wordlist_free(struct wordlist *words);

/* Adds the words of a line, with a shell's quotes, backslashes and comments, but expands nothing. */
int wordlist_split(struct wordlist *words, const char *line, struct error *error);
/* Appends to `text` what a shell would read as that one word. */
void wordlist_append_quoted(char *text, size_t size, const char *word);
