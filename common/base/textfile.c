/* Text files that people write, whatever their editor made of them. */
#include <iconv.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

/* LOOKAHEAD is the longest sequence that normalise() replaces. */
enum { CHUNK = 16384, LOOKAHEAD = 3 };

/* What is left of a chunk, a part of a character or of a line end, waits for the next. */
struct conversion {
    iconv_t utf16; /* NULL for UTF-8 */
    size_t raw_length, text_length;
    char raw[CHUNK];
    char text[2 * CHUNK];
};

static void conversion_free(struct conversion *conversion)
{
    if (conversion->utf16)
        iconv_close(conversion->utf16);
}

static int decode(struct conversion *conversion, bool first, bool last)
{
    char *from = conversion->raw;
    char *to = conversion->text + conversion->text_length;
    size_t room = sizeof(conversion->text) - 1 - conversion->text_length;

    if (first && conversion->raw_length >= 2 &&
        (!memcmp(from, "\xff\xfe", 2) || !memcmp(from, "\xfe\xff", 2))) {
        iconv_t converter = iconv_open("UTF-8", "UTF-16");

        if ((intptr_t)converter == -1)
            return errno_code();
        conversion->utf16 = converter;
    }
    if (!conversion->utf16) {
        to = mempcpy(to, from, conversion->raw_length);
        conversion->raw_length = 0;
    } else if (iconv(conversion->utf16, &from, &conversion->raw_length, &to, &room) == (size_t)-1 &&
               (last || errno != EINVAL)) {
        return -EILSEQ;
    }
    memmove(conversion->raw, from, conversion->raw_length);
    *to = '\0';
    conversion->text_length = (size_t)(to - conversion->text);
    return 0;
}

static bool normalise(struct conversion *conversion, bool last, FILE *file)
{
    const char *from = conversion->text;
    const char *end = from + conversion->text_length;
    char *to = conversion->text;

    while (end - from >= (last ? 1 : LOOKAHEAD)) {
        size_t plain = strcspn(from, "\xef\xc2\r\x1a");

        if (plain) {
            memmove(to, from, plain);
            to += plain;
            from += plain;
        } else if (from[0] == '\xef' && from[1] == '\xbb' && from[2] == '\xbf') {
            from += 3;
        } else if (from[0] == '\xc2' && from[1] == '\xa0') {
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
    size_t length = (size_t)(to - conversion->text);
    bool written = fwrite(conversion->text, 1, length, file) == length;

    conversion->text_length = (size_t)(end - from);
    memmove(conversion->text, from, conversion->text_length);
    return written;
}

static int refuse_size(const char *path, size_t max, struct error *error)
{
    return fail(error, -EFBIG, "%s is larger than the limit of %zu %s", path, max >> (max >> 20 ? 20 : 10),
                max >> 20 ? "MiB" : "KiB");
}

int textfile_copy(const char *path, size_t max, FILE *to, struct error *error)
{
    AUTO_FCLOSE FILE *opened = text_equal(path, "-") ? NULL : fopen(path, "re");
    FILE *file = text_equal(path, "-") ? stdin : opened;
    CLEANUP(conversion_free) struct conversion conversion = {0};
    struct stat status;
    size_t total = 0;

    if (!file || fstat(fileno(file), &status) < 0)
        return fail_errno(error, "cannot read %s", path);
    if (S_ISREG(status.st_mode) && (uintmax_t)status.st_size > max)
        return refuse_size(path, max, error);
    for (bool last = false; !last;) {
        size_t got = fread(conversion.raw + conversion.raw_length, 1, CHUNK - conversion.raw_length, file);

        if (ferror(file))
            return fail_errno(error, "cannot read %s", path);
        last = feof(file);
        conversion.raw_length += got;
        total += got;
        if (total > max)
            return refuse_size(path, max, error);
        if (decode(&conversion, total == got, last) < 0)
            return fail(error, -EINVAL, "%s is not valid UTF-16; save it as UTF-8", path);
        if (strlen(conversion.text) != conversion.text_length)
            return fail(error, -EINVAL, "%s holds NUL bytes; save it as UTF-8 text", path);
        if (!normalise(&conversion, last, to) || fflush(to) != 0)
            return fail_errno(error, "cannot make a temporary copy of %s", path);
    }
    return 0;
}

int textfile_load(const char *path, size_t max, char **text, struct error *error)
{
    AUTO_FREE char *data = NULL;
    size_t length = 0;
    FILE *to = open_memstream(&data, &length);

    if (!to)
        return fail_memory(error);
    int r = textfile_copy(path, max, to, error);

    if ((fclose(to) != 0 || !data) && r == 0)
        r = fail_memory(error);
    if (r < 0)
        return r;
    *text = data;
    data = NULL;
    return 0;
}
