/* The kernel's functions by address. Only names leave the root process, since the addresses are a secret. */
#pragma once

#include "watchdogd/profiler/sample.h"

/* Start from zeros. It is read when it is first needed. */
struct kernel_names {
    bool loaded;
    size_t count;
    struct kernel_name *item;
    char *text;
};

/* Adds the frames, innermost first. Perf's markers, and addresses without a name, are left out. */
void kernel_names_add(struct kernel_names *names, const __u64 *addresses, size_t count,
                      struct sample *sample);
void kernel_names_free(struct kernel_names *names);
