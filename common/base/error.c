#include "common/base/error.h"

#include <stdarg.h>
#include <string.h>

#include "common/base/text.h"

void error_write(struct error *error, int errnum, const char *format, ...)
{
    int saved = errno;
    char text[sizeof(error->text)];
    va_list arguments;

    if (!error)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    if (errnum)
        text_append(text, sizeof(text), ": %s", strerror(errnum));
    TEXT_SET(error->text, text);
    errno = saved;
}
