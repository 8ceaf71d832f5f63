/* The CPUs that a job has on one node, as its launch saw them. */
#pragma once

#include "common/base/fields.h"
#include "common/linux/cpus.h"

struct allocation {
    char cpus[CPUS_TEXT_SIZE]; /* a list such as 0-3,8; empty if unknown */
    int64_t asked;             /* how many of them the job asked for; 0 if it did not say */
    bool siblings_known;       /* the user chose to use sibling threads, or has been told of them */
};
extern const struct field allocation_fields[];
