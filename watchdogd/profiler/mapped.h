/* A program's file in memory. All who read it share one mapping, whose pages can be given back. */
#pragma once

#include <libelf.h>

struct mapped {
    Elf *elf; /* NULL if it could not be had */
    char *bytes;
    size_t size;
};

/* Call it once, first. */
void mapped_prepare(void);

struct mapped mapped_open(int fd);
/* The kernel's own library, which is the same in every process. */
struct mapped mapped_vdso(size_t size);
/* A new handle, which the caller ends. */
Elf *mapped_elf(const struct mapped *file);
/* The pages that have been read come back from the page cache when they are needed again. */
void mapped_rest(const struct mapped *file);
void mapped_close(struct mapped *file);
