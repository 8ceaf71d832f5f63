/* Findings about where and how a job runs, as opposed to whether it makes progress. Each is sent once. */
#pragma once

#include "common/base/fields.h"

enum { NOTICES_MAX = 6 };

struct notice {
    char kind[24]; /* shared_node, shared_cores, cpu_features, oversubscribed, ... */
    char reason[400];
    char advice[300];
};
extern const struct field notice_fields[];

/* Start from zeros. */
struct notices {
    size_t count;
    struct notice item[NOTICES_MAX];
};
extern const struct field notices_fields[];

/* The texts are sentences without their full stop. A list that is full stays as it is. */
void notices_add(struct notices *notices, const char *kind, const char *advice, const char *reason, ...)
    PRINTF(4, 5);
bool notices_have(const struct notices *notices, const char *kind);
/* "kind: reason. Advice." */
void notice_format(const struct notice *notice, char *text, size_t size);
