#include "watchdogd/loop/log.h"

#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-journal.h>

#include "common/base/duration.h"
#include "common/base/text.h"

enum { MESSAGE_SIZE = 2000, FIELDS_MAX = 16, FIELD_SIZE = 160 };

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
    char lines[FIELDS_MAX][FIELD_SIZE];
    char own[MESSAGE_SIZE + 8];
    struct iovec parts[FIELDS_MAX + 1];
    int count = 1;

    TEXT_FORMAT(lines[0], "PRIORITY=%d", priority);
    for (void *at = json_object_iter(fields); at && count < FIELDS_MAX;
         at = json_object_iter_next(fields, at)) {
        const json_t *value = json_object_iter_value(at);
        char *line = lines[count++];

        if (json_is_string(value))
            text_format(line, FIELD_SIZE, "%s=%s", json_object_iter_key(at), json_string_value(value));
        else
            text_format(line, FIELD_SIZE, "%s=%lld", json_object_iter_key(at),
                        (long long)json_integer_value(value));
    }
    for (int i = 0; i < count; i++)
        parts[i] = (struct iovec){lines[i], strlen(lines[i])};
    TEXT_FORMAT(own, "MESSAGE=%s", message);
    parts[count] = (struct iovec){own, strlen(own)};
    return sd_journal_sendv(parts, count + 1);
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
