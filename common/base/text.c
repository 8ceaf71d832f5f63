#include "common/base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>
#include <time.h>

/* The length of the printable UTF-8 character at `at`, or 0. */
static size_t printable_length(const unsigned char *at, size_t left)
{
    static const uint32_t min[] = {0, 0, 0xa0, 0x800, 0x10000};
    size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    uint32_t point = at[0] & (0xffU >> (length + 1));

    if (at[0] < 0x80)
        return at[0] >= 0x20 && at[0] != 0x7f;
    if (at[0] < 0xc2 || at[0] > 0xf4 || length > left)
        return 0;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (at[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    bool reorders = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);

    return point < min[length] || point > 0x10ffff || surrogate || reorders ? 0 : length;
}

void text_set_bytes(char *to, size_t size, const char *from, size_t length)
{
    size_t used = 0;

    while (used < length) {
        size_t step = printable_length((const unsigned char *)from + used, length - used);

        if (used + (step ? step : 1) >= size)
            break;
        if (step)
            memmove(to + used, from + used, step);
        else
            to[used] = from[used] == '\t' ? ' ' : '?';
        used += step ? step : 1;
    }
    to[used] = '\0';
}

void text_set(char *to, size_t size, const char *from)
{
    text_set_bytes(to, size, from, from ? strlen(from) : 0);
}

bool text_format(char *to, size_t size, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(to, size, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < size;
}

bool text_append(char *to, size_t size, const char *format, ...)
{
    size_t used = strlen(to);
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(to + used, size - used, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < size - used;
}

char *text_new(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

bool text_equal(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);

    return length >= strlen(suffix) && text_equal(text + length - strlen(suffix), suffix);
}

char *text_trim(char *text)
{
    size_t length = strlen(text);

    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

int text_index(const char *const *words, const char *word)
{
    for (int i = 0; word && words[i]; i++)
        if (strcasecmp(words[i], word) == 0)
            return i;
    return -ENOENT;
}

bool text_lists(const char *list, char separator, const char *word)
{
    size_t length = strlen(word);

    for (const char *at = strstr(list, word); at && length; at = strstr(at + 1, word))
        if ((at == list || at[-1] == separator) && (at[length] == separator || !at[length]))
            return true;
    return false;
}

const char *text_variable(char *const *environment, const char *name)
{
    for (; environment && *environment; environment++)
        if (text_after(*environment, name) && (*environment)[strlen(name)] == '=')
            return *environment + strlen(name) + 1;
    return NULL;
}

int text_to_int(const char *text, int64_t min, int64_t max, int64_t *value)
{
    char *end = NULL;

    if (!text || !isdigit((unsigned char)text[text[0] == '-']))
        return -EINVAL;
    errno = 0;
    long long number = strtoll(text, &end, 10);

    if (errno || *end || number < min || number > max)
        return -EINVAL;
    *value = number;
    return 0;
}

int64_t text_number_after(const char *text, const char *label, int64_t otherwise)
{
    const char *at = strstr(text, label);

    return at ? strtoll(at + strlen(label), NULL, 10) : otherwise;
}

const char *text_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

char *text_escape(const char *text, const char *keep)
{
    char *escaped = malloc(3 * strlen(text) + 1);
    char *to = escaped;

    if (!escaped)
        return NULL;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < 0x80 && (isalnum(*at) || strchr(keep, *at)))
            *to++ = (char)*at;
        else
            to += snprintf(to, 4, "%%%02X", *at);
    }
    *to = '\0';
    return escaped;
}

char *text_unescape(const char *text)
{
    char *plain = malloc(strlen(text) + 1);
    char *to = plain;

    if (!plain)
        return NULL;
    while (*text) {
        if (text[0] == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            *to++ = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 3;
        } else {
            *to++ = *text++;
        }
    }
    *to = '\0';
    return plain;
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text) + 1);
}

uint64_t random_bits(void)
{
    uint64_t bits = 0;
    struct timespec now;

    if (getrandom(&bits, sizeof(bits), GRND_NONBLOCK) == sizeof(bits))
        return bits;
    clock_gettime(CLOCK_REALTIME, &now);
    return hash_bytes(HASH_START ^ (uint64_t)getpid(), &now, sizeof(now));
}
