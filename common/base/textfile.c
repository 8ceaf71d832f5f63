/* Text files that people write, whatever their editor made of them. */
#include <iconv.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

static int convert_utf16(char **data, size_t *length)
{
    size_t room = 2 * *length;
    AUTO_FREE char *converted = malloc(room + 1);
    char *from = *data;
    char *to = converted;

    if (!converted)
        return -ENOMEM;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");

    if ((intptr_t)converter == -1)
        return errno_code();
    size_t result = iconv(converter, &from, length, &to, &room);

    iconv_close(converter);
    if (result == (size_t)-1)
        return -EILSEQ;
    *to = '\0';
    *length = (size_t)(to - converted);
    free(*data);
    *data = converted;
    converted = NULL;
    return 0;
}

static void normalise(char *text)
{
    char *to = text;

    for (const char *from = text; *from;) {
        if (text_after(from, "\xef\xbb\xbf")) {
            from += 3;
        } else if (text_after(from, "\xc2\xa0")) {
            *to++ = ' ';
            from += 2;
        } else if (*from == '\r') {
            *to++ = '\n';
            from += from[1] == '\n' ? 2 : 1;
        } else if (*from == '\x1a' && !from[1]) { /* DOS's end of file */
            from++;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
}

int textfile_load(const char *path, size_t max, char **text, struct error *error)
{
    AUTO_CLOSE int fd = text_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *data = NULL;
    size_t length = 0;
    int r = fd < 0 ? errno_code() : file_read_all(fd, max, &data, &length);

    if (r == -EFBIG)
        return fail(error, r, "%s is larger than the limit of %zu KiB", path, max / 1024);
    if (r < 0)
        return fail(error, r, "cannot read %s: %s", path, strerror(-r));
    if ((text_after(data, "\xff\xfe") || text_after(data, "\xfe\xff")) && convert_utf16(&data, &length) < 0)
        return fail(error, -EINVAL, "%s is not valid UTF-16; save it as UTF-8", path);
    if (strlen(data) != length)
        return fail(error, -EINVAL, "%s holds NUL bytes; save it as UTF-8 text", path);
    normalise(data);
    *text = data;
    data = NULL;
    return 0;
}
