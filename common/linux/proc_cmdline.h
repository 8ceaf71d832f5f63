/* A process's arguments or its environment. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Start from zeros. */
struct proc_cmdline {
    char **word; /* ends with NULL */
    size_t count;
    char *data;
};

/* `entry` is "cmdline" or "environ". */
int proc_cmdline_read(int64_t pid, const char *entry, struct proc_cmdline *words);
/* The word that follows the first `option`, or "". */
const char *proc_cmdline_value(const struct proc_cmdline *words, const char *option);
void proc_cmdline_free(struct proc_cmdline *words);
