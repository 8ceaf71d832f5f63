/* The user's batch script: what it asks of sbatch, and whether it is still the same. */
#pragma once

#include <stdint.h>

#include "common/base/wordlist.h"

struct script {
    uint64_t hash;
    struct wordlist directives; /* the words of its #SBATCH lines */
    bool names_build;           /* it mentions PREBENCH_BUILD */
    bool names_image;
};

/* Call script_free after a failure too. */
int script_read(struct script *script, const char *path, struct error *error);
void script_free(struct script *script);

/* The last value that sbatch's options give to --name or -letter, or NULL. `letter` is zero if there is none.
 * For an option that takes no value, only whether it is NULL means something. */
const char *sbatch_option(const struct wordlist *options, const char *name, char letter);
