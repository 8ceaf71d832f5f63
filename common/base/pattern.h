/* Regular expressions from users and profiles: PCRE2, over bytes, with a limit on the work of each match. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/base/error.h"

enum { PATTERN_GROUPS = 10, PATTERN_SIZE = 512 };

struct pattern;

struct span {
    const char *start; /* NULL if the group took no part */
    size_t length;
};

/* Refuses a pattern that is malformed, that matches an empty line, or that backtracks without bound on some
 * plain line. `anchored` makes it match only at the start. */
int pattern_compile(const char *text, bool anchored, struct pattern **pattern, struct error *error);
void pattern_free(struct pattern *pattern);

/* Returns 1 and fills `groups` (if given; 0 is the whole match), 0 for no match, or -ELOOP past the limit. */
int pattern_match(const struct pattern *pattern, const char *line, size_t length, struct span *groups);

size_t pattern_group_count(const struct pattern *pattern);
/* For an anchored pattern: whether a match could begin with these bytes. */
bool pattern_could_start(const struct pattern *pattern, const char *bytes, size_t length);
