#include "common/model/notice.h"

#include <stdarg.h>

#include "common/base/text.h"

const struct field notice_fields[] = {FIELDS(struct notice, kind, reason, advice), {0}};

const struct field notices_fields[] = {FIELD_OF_LIST(struct notices, item, count, notice_fields), {0}};

void notices_add(struct notices *notices, const char *kind, const char *advice, const char *reason, ...)
{
    va_list arguments;

    if (notices->count == NOTICES_MAX)
        return;
    struct notice *notice = &notices->item[notices->count++];

    va_start(arguments, reason);
    vsnprintf(notice->reason, sizeof(notice->reason), reason, arguments);
    va_end(arguments);
    TEXT_SET(notice->reason, notice->reason);
    TEXT_SET(notice->kind, kind);
    TEXT_SET(notice->advice, advice);
}

bool notices_have(const struct notices *notices, const char *kind)
{
    for (size_t i = 0; i < notices->count; i++)
        if (text_equal(notices->item[i].kind, kind))
            return true;
    return false;
}

void notice_format(const struct notice *notice, char *text, size_t size)
{
    text_format(text, size, "%s: %s.", notice->kind, notice->reason);
    if (notice->advice[0])
        text_append(text, size, " %s.", notice->advice);
}
