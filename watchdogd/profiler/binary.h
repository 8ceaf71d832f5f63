/* The names in one program or library, which all processes that have it share. Use it with the user's ids. */
#pragma once

#include <elfutils/libdwfl.h>

#include "watchdogd/evidence/stacks.h"

enum { INLINED_MOST = 8 };

struct binary;

/* `path` is where the file was opened, and `root` that of its process; a debug file is looked for beside the
 * one and below the other. It takes over `elf`. NULL if that cannot be used. */
struct binary *binary_open(Elf *elf, const char *path, const char *root);
void binary_free(struct binary *binary);

/* The frames at an address of the file: those inlined there, innermost first, and then the function that has
 * them. One without a symbol is named by its file and its start. Returns their number, at least one. */
size_t binary_frames(struct binary *binary, uint64_t address, struct stacks *stacks,
                     uint32_t frames[INLINED_MOST + 1]);

/* For libdwfl's find_elf: gives the Elf in the module's user data, which then belongs to the module. */
int binary_hand_over(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, char **path,
                     Elf **elf);
