#include "common/slurm/admin_comment.h"

#include <string.h>

#include "common/base/text.h"

static const char opening[] = "[prebench attempt=";

void comment_parse(const char *admin_comment, struct comment *ours)
{
    const char *start = strstr(admin_comment, opening);
    char *end = NULL;

    *ours = (struct comment){0};
    if (!start)
        return;
    ours->attempt = strtoll(start + strlen(opening), &end, 10);
    const char *count = text_after(end, " requeues=");

    if (count)
        ours->requeues = strtoll(count, &end, 10);
    end += strspn(end, ": ");
    text_set_bytes(ours->text, sizeof(ours->text), end, strcspn(end, "]"));
}

void comment_merge(const char *admin_comment, const struct comment *ours, char *merged, size_t size)
{
    const char *start = strstr(admin_comment, opening);
    const char *close = start ? strchr(start, ']') : NULL;
    char text[sizeof(ours->text)];

    TEXT_SET(text, ours->text);
    for (char *bracket = strpbrk(text, "[]"); bracket; bracket = strpbrk(bracket, "[]"))
        *bracket = *bracket == '[' ? '(' : ')';
    if (start)
        text_format(merged, size, "%.*s", (int)(start - admin_comment), admin_comment);
    else
        text_format(merged, size, "%s%s", admin_comment, admin_comment[0] ? " " : "");
    text_append(merged, size, "%s%lld requeues=%lld: %s]%s", opening, (long long)ours->attempt,
                (long long)ours->requeues, text, close ? close + 1 : "");
}
