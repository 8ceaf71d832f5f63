/* CPU features of x86-64 and AArch64. A list is names between commas, as /proc/cpuinfo spells them. Wherever
 * one is read it may also hold levels, such as x86-64-v3, which stand for their features. */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"

enum { ISA_LIST_SIZE = 768 };

/* What the CPU has and the kernel lets programs use. Empty on other architectures. */
void isa_of_node(char features[ISA_LIST_SIZE]);
/* The highest level that the features meet, or "unknown". */
const char *isa_level(const char *features);

/* The level above that one for the same architecture, or NULL. */
const char *isa_next_level(const char *features);

/* The features of `need` that `have` lacks. Returns whether there are any. */
bool isa_missing(const char *need, const char *have, char missing[ISA_LIST_SIZE]);
bool isa_meets(const char *have, const char *need);

/* Checks what a user wrote, and gives it in standard spelling; "none" gives an empty list. For an unknown
 * name the message has the nearest valid ones. */
int isa_parse_need(const char *text, char need[ISA_LIST_SIZE], struct error *error);
