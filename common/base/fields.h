/* Structs to JSON and back, from a table of their members. Stored records and messages both use it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

enum field_type {
    FIELD_BOOL,
    FIELD_INT,
    FIELD_REAL,
    FIELD_TEXT,
    FIELD_BYTES,
    FIELD_ENUM,
    FIELD_OBJECT,
    FIELD_LIST
};

/* Larger numbers are refused: other readers of JSON would round them, and our sums could overflow. */
#define FIELD_INT_MAX (INT64_C(1) << 53)

/* A table ends with an entry that has no name. */
struct field {
    const char *name;
    const char *key; /* in JSON, where a released format has another word than the member's name */
    enum field_type type;
    size_t offset;
    size_t size;        /* of the member, or of one item of a list */
    const void *detail; /* an enum's names, or the table of an object or of a list's items */
    size_t max;         /* a list's capacity */
    size_t count_offset;
};

#define MEMBER_(type, member) (((type *)0)->member)
#define FIELD_AS_(kind, owner, member, ...)                                                                  \
    {                                                                                                        \
        .name = #member, .type = (kind), .offset = offsetof(owner, member),                                  \
        .size = sizeof(MEMBER_(owner, member)), __VA_ARGS__                                                  \
    }

/* A bool, an int64_t, a double (NAN is null) or an array of text, which is cleaned as by text_set. Each of
 * these macros can take `.key = "name"` last. */
#define FIELD(owner, member, ...)                                                                            \
    FIELD_AS_(_Generic(MEMBER_(owner, member), bool : FIELD_BOOL, int64_t : FIELD_INT, double : FIELD_REAL, char * : FIELD_TEXT), owner, member, __VA_ARGS__)
/* FIELD for each of up to eight members. */
#define FIELDS(owner, ...) NINTH_(__VA_ARGS__, F8_, F7_, F6_, F5_, F4_, F3_, F2_, FIELD, )(owner, __VA_ARGS__)
#define NINTH_(a, b, c, d, e, f, g, h, ninth, ...) ninth
#define F2_(owner, a, b) FIELD(owner, a), FIELD(owner, b)
#define F3_(owner, a, ...) FIELD(owner, a), F2_(owner, __VA_ARGS__)
#define F4_(owner, a, ...) FIELD(owner, a), F3_(owner, __VA_ARGS__)
#define F5_(owner, a, ...) FIELD(owner, a), F4_(owner, __VA_ARGS__)
#define F6_(owner, a, ...) FIELD(owner, a), F5_(owner, __VA_ARGS__)
#define F7_(owner, a, ...) FIELD(owner, a), F6_(owner, __VA_ARGS__)
#define F8_(owner, a, ...) FIELD(owner, a), F7_(owner, __VA_ARGS__)
/* A string that must arrive unchanged, such as a path; it is percent-encoded. */
#define FIELD_OF_BYTES(owner, member, ...) FIELD_AS_(FIELD_BYTES, owner, member, __VA_ARGS__)
#define FIELD_OF_ENUM(owner, member, names, ...)                                                             \
    FIELD_AS_(FIELD_ENUM, owner, member, .detail = (names), __VA_ARGS__)
#define FIELD_OF_OBJECT(owner, member, table, ...)                                                           \
    FIELD_AS_(FIELD_OBJECT, owner, member, .detail = (table), __VA_ARGS__)
/* An array of structs with a size_t that counts them. Without a table, its items are doubles. */
#define FIELD_OF_LIST(owner, member, count, table, ...)                                                      \
    {                                                                                                        \
        .name = #member, .type = FIELD_LIST, .offset = offsetof(owner, member),                              \
        .size = sizeof(MEMBER_(owner, member)[0]), .detail = (table),                                        \
        .max = COUNT_OF(MEMBER_(owner, member)), .count_offset = offsetof(owner, count), __VA_ARGS__         \
    }

/* Returns a new reference, or NULL without memory. */
json_t *fields_encode(const struct field *table, const void *from);
/* The same for a stored format: "version" comes first. */
json_t *fields_encode_version(const struct field *table, const void *from, int version);
/* Leaves out members that are as in `before`, which may be NULL. Decoded into `before`, it gives `from`. */
json_t *fields_encode_changes(const struct field *table, const void *from, const void *before);

/* Members that `object` lacks keep their values, and keys that the table lacks are ignored, so a format can
 * gain a key without a new version. A value of the wrong type gives -EBADMSG. */
int fields_decode(const struct field *table, const json_t *object, void *to, struct error *error);

/* Any C string as JSON, and back. The caller frees the string; it is NULL if `value` is not one. */
json_t *json_from_bytes(const char *bytes);
char *json_to_bytes(const json_t *value);
/* A cleaned string, and a number that may be unknown. */
json_t *json_from_text(const char *text);
json_t *json_from_real(double value);
/* A member's string, or "". */
const char *json_text_at(const json_t *object, const char *key);
