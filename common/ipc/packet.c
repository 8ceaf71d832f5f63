#include "common/ipc/packet.h"

#include <math.h>
#include <string.h>
#include <sys/socket.h>

#include "common/base/text.h"
#include "common/ipc/message.h"

struct cursor {
    char *data; /* NULL while a writer only measures */
    size_t at, end;
};

static struct field item_of(const struct field *list)
{
    return (struct field){
        .type = list->detail ? FIELD_OBJECT : FIELD_REAL, .size = list->size, .detail = list->detail};
}

static void put(struct cursor *cursor, const void *bytes, size_t length)
{
    if (cursor->data)
        memcpy(cursor->data + cursor->at, bytes, length);
    cursor->at += length;
}

static void put_value(struct cursor *cursor, const struct field *field, const char *owner)
{
    const char *member = owner + field->offset;

    if (field->type == FIELD_OBJECT) {
        for (const struct field *inner = field->detail; inner->name; inner++)
            put_value(cursor, inner, member);
    } else if (field->type == FIELD_LIST) {
        size_t count = *(const size_t *)(const void *)(owner + field->count_offset);
        struct field item = item_of(field);

        put(cursor, &count, sizeof(count));
        for (size_t i = 0; i < count; i++)
            put_value(cursor, &item, member + i * field->size);
    } else {
        put(cursor, member,
            field->type == FIELD_TEXT || field->type == FIELD_BYTES ? strlen(member) + 1 : field->size);
    }
}

static void put_all(struct cursor *cursor, char type, const struct packet_part *parts, const char *more)
{
    put(cursor, &type, 1);
    for (; parts->table; parts++)
        put_value(cursor, &(struct field){.type = FIELD_OBJECT, .detail = parts->table}, parts->object);
    put(cursor, more, strlen(more));
}

int packet_send(int socket, enum packet_type type, const struct packet_part *parts, const json_t *more)
{
    AUTO_FREE char *json = more ? json_dumps(more, JSON_COMPACT) : NULL;
    struct cursor measure = {0};

    put_all(&measure, (char)type, parts, json ? json : "");
    if (measure.at > MESSAGE_MAX)
        return -EMSGSIZE;
    AUTO_FREE char *data = malloc(measure.at);

    if (!data || (more && !json))
        return -ENOMEM;
    put_all(&(struct cursor){.data = data}, (char)type, parts, json ? json : "");
    return send(socket, data, measure.at, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? errno_code() : 0;
}

int packet_receive(int socket, struct packet *packet)
{
    ssize_t length = recv(socket, NULL, 0, MSG_PEEK | MSG_TRUNC);

    if (length <= 0)
        return length < 0 ? errno_code() : -EPIPE;
    if (length > MESSAGE_MAX)
        return -EMSGSIZE;
    if (!(packet->data = malloc((size_t)length)))
        return -ENOMEM;
    if (recv(socket, packet->data, (size_t)length, 0) != length)
        return -EIO;
    packet->type = (enum packet_type)packet->data[0];
    packet->length = (size_t)length;
    return 0;
}

void packet_free(struct packet *packet)
{
    free(packet->data);
    *packet = (struct packet){0};
}

static bool get(struct cursor *cursor, void *to, size_t length)
{
    if (length > cursor->end - cursor->at)
        return false;
    memcpy(to, cursor->data + cursor->at, length);
    cursor->at += length;
    return true;
}

static bool get_string(struct cursor *cursor, const struct field *field, char *member)
{
    size_t length = strnlen(cursor->data + cursor->at, cursor->end - cursor->at);

    if (length >= field->size || !get(cursor, member, length + 1))
        return false;
    if (field->type == FIELD_TEXT)
        text_set_bytes(member, field->size, member, length);
    return true;
}

static bool get_scalar(struct cursor *cursor, const struct field *field, void *member)
{
    union {
        unsigned char flag;
        int index;
        int64_t number;
        double real;
    } value = {0};

    if (!get(cursor, &value, field->size) || (field->type == FIELD_BOOL && value.flag > 1))
        return false;
    if (field->type == FIELD_INT && (value.number < -FIELD_INT_MAX || value.number > FIELD_INT_MAX))
        return false;
    if (field->type == FIELD_REAL && !isfinite(value.real))
        value.real = NAN;
    for (int i = 0; field->type == FIELD_ENUM && i != value.index; i++)
        if (!((const char *const *)field->detail)[i + 1])
            return false;
    memcpy(member, &value, field->size);
    return true;
}

static bool get_value(struct cursor *cursor, const struct field *field, char *owner)
{
    char *member = owner + field->offset;
    bool good = true;

    if (field->type == FIELD_OBJECT) {
        for (const struct field *inner = field->detail; inner->name && good; inner++)
            good = get_value(cursor, inner, member);
    } else if (field->type == FIELD_LIST) {
        struct field item = item_of(field);
        size_t count = 0;

        if (!get(cursor, &count, sizeof(count)) || count > field->max)
            return false;
        *(size_t *)(void *)(owner + field->count_offset) = count;
        for (size_t i = 0; i < count && good; i++)
            good = get_value(cursor, &item, member + i * field->size);
    } else if (field->type == FIELD_TEXT || field->type == FIELD_BYTES) {
        good = get_string(cursor, field, member);
    } else {
        good = get_scalar(cursor, field, member);
    }
    return good;
}

int packet_read(const struct packet *packet, const struct packet_part *parts, json_t **more)
{
    struct cursor cursor = {packet->data, 1, packet->length};

    for (; parts->table; parts++)
        if (!get_value(&cursor, &(struct field){.type = FIELD_OBJECT, .detail = parts->table}, parts->object))
            return -EBADMSG;
    *more =
        cursor.at < cursor.end ? json_loadb(cursor.data + cursor.at, cursor.end - cursor.at, 0, NULL) : NULL;
    return cursor.at < cursor.end && !*more ? -EBADMSG : 0;
}
