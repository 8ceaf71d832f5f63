/* Bounded strings, and making text from users safe to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/cleanup.h"

/* Copies as much as fits. Control characters and bytes that are not UTF-8 become '?', so that the result is
 * safe in a terminal, a log line and JSON. NULL counts as empty. */
void text_set(char *to, size_t size, const char *from);
void text_set_bytes(char *to, size_t size, const char *from, size_t length);
#define TEXT_SET(array, from) text_set(array, sizeof(array), from)

/* printf into, or onto the end of, a buffer. Returns false if the result was cut short. */
bool text_format(char *to, size_t size, const char *format, ...) PRINTF(3, 4);
bool text_append(char *to, size_t size, const char *format, ...) PRINTF(3, 4);
#define TEXT_FORMAT(array, ...) text_format(array, sizeof(array), __VA_ARGS__)
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)
/* printf into new memory, which the caller frees; NULL without memory. */
char *text_new(const char *format, ...) PRINTF(1, 2);

bool text_equal(const char *a, const char *b);
/* What follows `prefix` in `text`, or NULL. */
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Cuts white space off both ends, in place. */
char *text_trim(char *text);
/* The position of `word` in a NULL-terminated list, ignoring case, or -ENOENT. */
int text_index(const char *const *words, const char *word);
/* Whether `word` is one of those that `list` has between separators. */
bool text_lists(const char *list, char separator, const char *word);
/* The value of a variable in a NULL-terminated list of NAME=VALUE, or NULL. */
const char *text_variable(char *const *environment, const char *name);
/* A whole decimal number from `min` to `max`, or -EINVAL. */
int text_to_int(const char *text, int64_t min, int64_t max, int64_t *value);
/* The whole number that follows `label` anywhere in `text`, or `otherwise`. */
int64_t text_number_after(const char *text, const char *label, int64_t otherwise);
/* "s" unless `count` is one. */
const char *text_plural(int64_t count);

/* Percent-encodes all but letters, digits and `keep`. The caller frees the result; NULL without memory. */
char *text_escape(const char *text, const char *keep);
char *text_unescape(const char *text);

#define HASH_START UINT64_C(0xcbf29ce484222325)
/* FNV-1a. Stored names contain it, so it must never change. */
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length);
uint64_t hash_text(uint64_t hash, const char *text);
/* Unpredictable bits, for names that others must not guess and for jitter. */
uint64_t random_bits(void);
