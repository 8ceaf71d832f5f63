#include "watchdogd/daemon/log.h"

#include <stdarg.h>
#include <sys/stat.h>
#include <systemd/sd-journal.h>

#include "common/duration.h"
#include "common/text.h"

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

void log_write(int priority, const char *format, ...)
{
    char text[2000];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    TEXT_SET(text, text);
    if (!to_journal || sd_journal_print(priority, "%s", text) < 0)
        fprintf(stderr, "%s prebench-watchdogd: %s\n", DATE(clock_unix_s()), text);
}

void log_fault(const char *message)
{
    log_write(LOG_ERR, "%s", message);
}
