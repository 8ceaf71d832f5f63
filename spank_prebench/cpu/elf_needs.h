/* What an ELF file declares about the CPU that it needs. Its opcodes prove nothing: a program may hold AVX2
 * code that it runs only after asking the CPU. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "common/base/error.h"

struct elf_needs {
    bool foreign;          /* built for another architecture */
    const char *level;     /* from its ISA note, or NULL */
    char loader[PATH_MAX]; /* empty for a static program, and for most libraries */
};

/* Returns -ENOEXEC for a file that is not ELF and -EBADMSG for a damaged one. The message names the file. */
int elf_needs_read(const char *path, struct elf_needs *binary, struct error *error);
