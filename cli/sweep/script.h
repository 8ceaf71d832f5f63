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

/* The last value that these options give to --name, to an abbreviation of it or to its letter; "" if the
 * option has no value, and NULL if it is absent. Only the options that matter to a sweep are known. */
const char *sbatch_option(const struct wordlist *words, const char *name);
