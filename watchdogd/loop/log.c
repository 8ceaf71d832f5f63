#include "watchdogd/loop/log.h"

#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-journal.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/base/wordlist.h"

enum { MESSAGE_SIZE = 2000, FIELDS_MAX = 16 };

static bool to_journal;

/* The variable is inherited, so it counts only if it names our own standard error. */
void log_open(void)
{
    struct stat status;
    char stream[64];

    if (fstat(STDERR_FILENO, &status) < 0)
        return;
    TEXT_FORMAT(stream, "%llu:%llu", (unsigned long long)status.st_dev, (unsigned long long)status.st_ino);
    to_journal = text_equal(getenv("JOURNAL_STREAM"), stream);
}

static int send_to_journal(int priority, const char *message, json_t *fields)
{
    CLEANUP(wordlist_free) struct wordlist lines = {0};
    struct iovec parts[FIELDS_MAX];
    const char *name = NULL;
    json_t *value = NULL;
    int count = 0;

    wordlist_add(&lines, "PRIORITY=%d", priority);
    wordlist_add(&lines, "MESSAGE=%s", message);
    json_object_foreach (fields, name, value)
        if (json_is_string(value))
            wordlist_add(&lines, "%s=%s", name, json_string_value(value));
        else
            wordlist_add(&lines, "%s=%lld", name, (long long)json_integer_value(value));
    for (; count < FIELDS_MAX && count < (int)lines.count; count++)
        parts[count] = (struct iovec){lines.word[count], strlen(lines.word[count])};
    return lines.failed ? -ENOMEM : sd_journal_sendv(parts, count);
}

void log_with_fields(int priority, const char *message, json_t *fields)
{
    char text[MESSAGE_SIZE];

    TEXT_SET(text, message);
    if (!to_journal || send_to_journal(priority, text, fields) < 0)
        fprintf(stderr, "%s prebench-watchdogd: %s\n", DATE(clock_unix_s()), text);
}

void log_write(int priority, const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    log_with_fields(priority, text, NULL);
}

void log_fault(const char *message)
{
    log_write(LOG_ERR, "%s", message);
}
