/* Whether this node's CPU can run a job. Only a declared need refuses one. */
#pragma once

#include <limits.h>

#include "common/linux/isa.h"
#include "common/model/notice.h"

/* Carries the job's LD_LIBRARY_PATH through prebench-inspect, which must not load its own libraries by it. */
#define LIBRARY_PATH_VARIABLE "PREBENCH_LIBRARY_PATH"

struct cpu_check {
    const char *node;     /* for messages */
    const char *features; /* the node's */
    const char *need;     /* the user's; may be empty */
    const char *program;  /* as it was typed, or NULL to leave it unread */
    char *const *environment;
};

/* Returns whether the job can run, and otherwise the features that are `missing`. A program that cannot be
 * read gives a notice at most. It opens the user's files, so call it with the user's uid and gid. */
bool cpu_check(const struct cpu_check *check, char missing[ISA_LIST_SIZE], struct notices *notices);

/* What an ELF file declares about the CPU that it needs. */
struct elf_needs {
    bool foreign;          /* built for another architecture */
    const char *level;     /* from its ISA note, or NULL */
    char loader[PATH_MAX]; /* empty for a static program, and for most libraries */
};

/* Returns -ENOEXEC for a file that is not ELF and -EBADMSG for a damaged one. The message names the file. */
int elf_needs_read(const char *path, struct elf_needs *binary, struct error *error);
