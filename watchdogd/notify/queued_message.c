#include "watchdogd/notify/queued_message.h"

#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

enum { PARCEL_VERSION = 1, HEAD_MOST = 32 * 1024 };
/* The daemon is the only writer, so what a killed one left is used again. */
static const char draft[] = ".draft";
static const char cannot_write[] = "cannot write to the outbox";

const char *const channel_names[] = {"mail", "webhook", "slack", "post", "site", NULL};
static const char *const stage_names[] = {"address", "gather", "gather_here", "send", NULL};

static const struct field parcel_fields[] = {
    FIELD(struct parcel, id),
    FIELD_OF_ENUM(struct parcel, channel, channel_names),
    FIELD_OF_ENUM(struct parcel, stage, stage_names),
    FIELD(struct parcel, created),
    FIELD(struct parcel, uid),
    FIELD(struct parcel, target),
    FIELD(struct parcel, array),
    FIELD(struct parcel, to),
    FIELD(struct parcel, content_type),
    {0},
};

void parcel_free(struct parcel *parcel)
{
    json_decref(parcel->content);
    parcel->content = NULL;
}

int parcel_write(int fd, const struct parcel *parcel, const void *body, size_t length, struct error *error)
{
    AUTO_JSON json_t *head = fields_encode(parcel_fields, parcel);
    AUTO_JSON json_t *more = json_pack("{s:i, s:O*}", "version", PARCEL_VERSION, "content", parcel->content);
    AUTO_FREE char *line =
        json_object_update(head, more) < 0 ? NULL : json_dumps(head, JSON_COMPACT | JSON_REAL_PRECISION(15));

    if (!line)
        return fail_memory(error);
    if (strlen(line) >= HEAD_MOST)
        return fail(error, -EFBIG, "the alert is longer than %d bytes", HEAD_MOST);
    if (file_write_all(fd, line, strlen(line)) < 0 || file_write_all(fd, "\n", 1) < 0 ||
        file_write_all(fd, body, length) < 0)
        return fail_errno(error, "%s", cannot_write);
    return 0;
}

int parcel_save(int dir, const struct parcel *parcel, const void *body, size_t length, struct error *error)
{
    bool durable = text_equal(json_text_at(parcel->content, "level"), "act");
    AUTO_CLOSE int fd = openat(dir, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    int r = fd < 0 ? fail_errno(error, "%s", cannot_write) : parcel_write(fd, parcel, body, length, error);

    if (r == 0 && ((durable && fsync(fd) < 0) || renameat(dir, draft, dir, parcel->id) < 0))
        r = fail_errno(error, "%s", cannot_write);
    if (r < 0)
        unlinkat(dir, draft, 0);
    return r;
}

int parcel_read(int fd, struct parcel *parcel, struct error *error)
{
    char line[HEAD_MOST];
    ssize_t length = pread(fd, line, sizeof(line), 0);

    *parcel = (struct parcel){0};
    if (length < 0)
        return fail_errno(error, "it cannot be read");
    if (length == 0)
        return fail(error, -ENODATA, "it has been dealt with");
    const char *end = memchr(line, '\n', (size_t)length);
    AUTO_JSON json_t *head = end ? json_loadb(line, (size_t)(end - line), 0, NULL) : NULL;
    int r = head ? file_check_version(head, PARCEL_VERSION, error) : fail(error, -EBADMSG, "it is damaged");

    if (r < 0 || (r = fields_decode(parcel_fields, head, parcel, error)) < 0)
        return r;
    parcel->content = json_incref(json_object_get(head, "content"));
    return (int)(end - line) + 1;
}
