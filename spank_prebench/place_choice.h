/* The configurations of a workload that a submission can use, with the options that each would add. */
#pragma once

#include "common/base/fields.h"
#include "common/base/wordlist.h"
#include "common/config/settings.h"

struct choice {
    const json_t *configuration; /* as `prebench advise --json` has it */
    struct wordlist options;     /* each is NAME=VALUE, as sbatch takes it after two dashes */
    double wait_s;               /* in the queue; NAN unless Slurm was asked */
};

enum { CHOICES_MAX = 64 };

/* Start from zeros. */
struct choices {
    size_t count;
    struct choice item[CHOICES_MAX];
};

/* The best for the aim come first. `partitions` is from partitions_list, or NULL if they are not known. */
void choices_gather(struct choices *choices, const json_t *advice, const struct settings *settings,
                    const char *partitions);
void choices_free(struct choices *choices);
double choice_number(const struct choice *choice, const char *key);
/* Whether the runs that it rests on are all of one problem size. */
bool advice_has_one_size(const json_t *advice);
