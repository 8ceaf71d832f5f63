#include "common/base/fields.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"

json_t *json_from_bytes(const char *bytes)
{
    AUTO_FREE char *escaped = text_escape(bytes, " !#$&'()*+,-./:;<=>?@[]^_{|}~");

    return escaped ? json_string(escaped) : NULL;
}

char *json_to_bytes(const json_t *value)
{
    return json_is_string(value) ? text_unescape(json_string_value(value)) : NULL;
}

json_t *json_from_text(const char *text)
{
    size_t size = strlen(text) + 1;
    AUTO_FREE char *clean = malloc(size);

    if (!clean)
        return NULL;
    text_set(clean, size, text);
    return json_string(clean);
}

json_t *json_from_real(double value)
{
    return isfinite(value) ? json_real(fabs(value) < 1e12 ? round(value * 1e6) / 1e6 : value) : json_null();
}

const char *json_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

static const char *key_of(const struct field *field)
{
    return field->key ? field->key : field->name;
}

static struct field item_of(const struct field *list)
{
    if (!list->detail)
        return (struct field){.name = "an item", .type = FIELD_REAL};
    return (struct field){.name = key_of(list), .type = FIELD_OBJECT, .detail = list->detail};
}

static json_t *encode_value(const struct field *field, const char *owner)
{
    const void *member = owner + field->offset;

    switch (field->type) {
    case FIELD_BOOL:
        return json_boolean(*(const bool *)member);
    case FIELD_INT:
        return json_integer(*(const int64_t *)member);
    case FIELD_REAL:
        return json_from_real(*(const double *)member);
    case FIELD_TEXT:
        return json_from_text(member);
    case FIELD_BYTES:
        return json_from_bytes(member);
    case FIELD_ENUM:
        return json_string(((const char *const *)field->detail)[*(const int *)member]);
    case FIELD_OBJECT:
        return fields_encode(field->detail, member);
    case FIELD_LIST:
        break;
    }
    AUTO_JSON json_t *list = json_array();
    size_t count = *(const size_t *)(const void *)(owner + field->count_offset);
    struct field item = item_of(field);

    for (size_t i = 0; i < count; i++)
        if (json_array_append_new(list, encode_value(&item, (const char *)member + i * field->size)) < 0)
            return NULL;
    return json_incref(list);
}

static bool is_unchanged(const struct field *field, const char *owner, const char *before)
{
    size_t size = field->size;

    if (field->type == FIELD_TEXT || field->type == FIELD_BYTES)
        return text_equal(owner + field->offset, before + field->offset);
    if (field->type == FIELD_LIST) {
        if (memcmp(owner + field->count_offset, before + field->count_offset, sizeof(size_t)) != 0)
            return false;
        size *= *(const size_t *)(const void *)(owner + field->count_offset);
    }
    return memcmp(owner + field->offset, before + field->offset, size) == 0;
}

json_t *fields_encode_changes(const struct field *table, const void *from, const void *before)
{
    AUTO_JSON json_t *object = json_object();

    for (const struct field *field = table; field->name; field++) {
        if (before && is_unchanged(field, from, before))
            continue;
        json_t *value = before && field->type == FIELD_OBJECT
                            ? fields_encode_changes(field->detail, (const char *)from + field->offset,
                                                    (const char *)before + field->offset)
                            : encode_value(field, from);

        if (json_object_set_new(object, key_of(field), value) < 0)
            return NULL;
    }
    return json_incref(object);
}

json_t *fields_encode(const struct field *table, const void *from)
{
    return fields_encode_changes(table, from, NULL);
}

json_t *fields_encode_version(const struct field *table, const void *from, int version)
{
    AUTO_JSON json_t *object = json_pack("{s:i}", "version", version);
    AUTO_JSON json_t *members = fields_encode(table, from);

    return json_object_update(object, members) < 0 ? NULL : json_incref(object);
}

static bool decode_scalar(const struct field *field, const json_t *value, void *member)
{
    json_int_t number = json_integer_value(value);
    bool in_range = number >= -FIELD_INT_MAX && number <= FIELD_INT_MAX;
    AUTO_FREE char *bytes = NULL;
    int index = 0;

    switch (field->type) {
    case FIELD_BOOL:
        *(bool *)member = json_is_true(value);
        return json_is_boolean(value);
    case FIELD_INT:
        *(int64_t *)member = in_range ? number : 0;
        return json_is_integer(value) && in_range;
    case FIELD_REAL:
        *(double *)member = json_is_number(value) ? json_number_value(value) : NAN;
        return json_is_number(value) || json_is_null(value);
    case FIELD_TEXT:
        text_set(member, field->size, json_string_value(value));
        return json_is_string(value);
    case FIELD_BYTES:
        bytes = json_to_bytes(value);
        return bytes && text_format(member, field->size, "%s", bytes);
    case FIELD_ENUM:
        index = text_index(field->detail, json_string_value(value));
        *(int *)member = index < 0 ? 0 : index;
        return index >= 0;
    default:
        return false;
    }
}

static int decode_value(const struct field *field, const json_t *value, char *owner, struct error *error)
{
    char *member = owner + field->offset;

    if (field->type == FIELD_OBJECT && json_is_object(value))
        return fields_decode(field->detail, value, member, error);
    if (field->type == FIELD_LIST && json_is_array(value) && json_array_size(value) <= field->max) {
        struct field item = item_of(field);

        *(size_t *)(void *)(owner + field->count_offset) = json_array_size(value);
        /* An item from an earlier release lacks the newer members. */
        memset(member, 0, json_array_size(value) * field->size);
        for (size_t i = 0; i < json_array_size(value); i++) {
            int r = decode_value(&item, json_array_get(value, i), member + i * field->size, error);

            if (r < 0)
                return r;
        }
        return 0;
    }
    return decode_scalar(field, value, member) ? 0
                                               : fail(error, -EBADMSG, "bad value for \"%s\"", key_of(field));
}

int fields_decode(const struct field *table, const json_t *object, void *to, struct error *error)
{
    if (!json_is_object(object))
        return fail(error, -EBADMSG, "expected a JSON object");
    for (const struct field *field = table; field->name; field++) {
        const json_t *value = json_object_get(object, key_of(field));
        int r = value ? decode_value(field, value, to, error) : 0;

        if (r < 0)
            return r;
    }
    return 0;
}
