/* One account's folder in a root that all can write to. Anybody can take a name there, so a folder counts
 * only if the account owns it and nobody else can write to it. It is USUAL, or else the first USUAL.SUFFIX,
 * so that all nodes settle on the same one. Each function returns a descriptor. */
#pragma once

#include <sys/types.h>

int owned_dir_find(int root, const char *usual, uid_t owner);
/* The caller's own, made with exactly `mode` if it is missing. */
int owned_dir_make(int root, const char *usual, mode_t mode);

/* mkdirat with exactly `mode`; a name that exists is no failure. */
int make_with_mode(int dir, const char *name, mode_t mode);
