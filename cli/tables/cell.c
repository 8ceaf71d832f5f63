/* The values in a table's cells, as spreadsheets write them. A message starts with the `column`. */
#include <math.h>
#include <string.h>

#include "cli/tables/csv.h"
#include "common/base/duration.h"
#include "common/base/text.h"

bool cell_is_blank(const char *cell)
{
    static const char *const blanks[] = {"", "-", "NA", "N/A", "#N/A", "NaN", "null", "none", NULL};

    return text_index(blanks, cell) >= 0;
}

/* 14,435 is either 14435 or 14.435, and so is 14.435 where the decimal mark may be a comma. */
static bool is_ambiguous(const char *cell, char separator)
{
    size_t digits = strspn(cell, "0123456789");
    bool mark = cell[digits] == ',' || (cell[digits] == '.' && separator == ';');

    return mark && digits >= 1 && digits <= 3 && cell[0] != '0' && strlen(cell + digits + 1) == 3;
}

/* h:mm:ss, as spreadsheets write a duration, or sacct's d-hh:mm:ss. Two parts could be h:mm or m:ss. */
static int read_clock_time(const char *cell, const char *column, double *value, struct error *error)
{
    const char *fraction = cell + strcspn(cell, ".,");
    const char *last = strrchr(cell, ':');
    char text[64];

    if (last == strchr(cell, ':'))
        return fail(error, -EINVAL, "%s: '%.60s' could be h:mm or m:ss; write it as h:mm:ss, or in seconds",
                    column, cell);
    text_set_bytes(text, sizeof(text), cell, (size_t)(fraction - cell));
    if (fraction - last != 3 || last - cell < 4 || last[-3] != ':' || last[-2] > '5' || last[1] > '5' ||
        duration_parse(text, value) < 0 || (*fraction && fraction[1 + strspn(fraction + 1, "0123456789")]))
        return fail(error, -EINVAL,
                    "%s: bad value '%.60s': expected h:mm:ss, with minutes and seconds below 60", column,
                    cell);
    TEXT_FORMAT(text, "0.%.9s", *fraction ? fraction + 1 : "");
    *value += strtod(text, NULL);
    return 0;
}

/* Takes the thousands separators out of 14,329.7, 14.329,7, 14 329 or 1,000,000, where they can be nothing
 * else. */
static void ungroup(char *number)
{
    static const char digits[] = "0123456789";
    char *to = number + strspn(number, digits);
    const char *end = to;
    char mark = *to;

    if (to == number || to - number > 3 || !mark || !strchr(",. '", mark))
        return;
    while (*end == mark && strspn(end + 1, digits) == 3)
        end += 4;
    if (end == to || *end == mark || (!*end && end - to == 4 && strchr(",.", mark)))
        return;
    for (const char *from = to; (*to = *from); from++)
        to += from >= end || *from != mark;
}

int cell_read_number(const char *cell, const char *column, bool count, char separator, double *value,
                     struct error *error)
{
    char number[64];
    char *end = NULL;

    *value = NAN;
    if (cell_is_blank(cell))
        return 0;
    if (!count && strchr(cell, ':'))
        return read_clock_time(cell, column, value, error);
    if (is_ambiguous(cell, separator))
        return fail(error, -EINVAL,
                    "%s: '%s' could hold a decimal mark or a thousands separator; write it without the "
                    "separator, or with another number of decimals",
                    column, cell);
    TEXT_SET(number, cell);
    ungroup(number);
    if (strchr(number, ','))
        *strchr(number, ',') = '.';
    *value = strtod(number, &end);
    if (*end || strpbrk(number, "xX") || !(*value >= 0 && *value <= DURATION_MAX_S) ||
        (count && (*value < 1 || *value != floor(*value))))
        return fail(error, -EINVAL, "%s: bad value '%.60s': expected %s, without units", column, cell,
                    count ? "a whole number from 1" : "seconds or h:mm:ss");
    return 0;
}
