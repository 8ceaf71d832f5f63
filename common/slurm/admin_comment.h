/* Our part of a job's AdminComment: [prebench attempt=N requeues=N: TEXT]. Only admins can write the comment,
 * and it follows the job, so it carries the count of requeues even where nodes share no store. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct comment {
    int64_t attempt; /* 0 if there is no part of ours */
    int64_t requeues;
    char text[700];
};

void comment_parse(const char *admin_comment, struct comment *ours);
/* Replaces our part, and keeps what others wrote. */
void comment_merge(const char *admin_comment, const struct comment *ours, char *merged, size_t size);
