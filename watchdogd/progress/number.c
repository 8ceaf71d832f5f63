#include "watchdogd/progress/number.h"

#include <math.h>
#include <stdbool.h>
#include <strings.h>

static bool is_digit(const char *at, const char *end)
{
    return at < end && *at >= '0' && *at <= '9';
}

static int read_exponent(const char *at, const char *end)
{
    int exponent = 0;

    at += at < end && ((*at | 0x20) == 'e' || (*at | 0x20) == 'd');
    bool negative = at < end && *at == '-';

    for (at += at < end && (*at == '-' || *at == '+'); is_digit(at, end) && exponent < 1000; at++)
        exponent = 10 * exponent + (*at - '0');
    return negative ? -exponent : exponent;
}

double number_parse(const char *text, size_t length)
{
    static const double powers[] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const char *end = text + length;
    const char *at = text + (length && (*text == '-' || *text == '+'));
    double sign = length && *text == '-' ? -1 : 1;
    double value = 0;
    int exponent = 0;

    if (!is_digit(at + (at < end && *at == '.'), end)) {
        if (end - at >= 3 && strncasecmp(at, "nan", 3) == 0)
            return NAN;
        return end - at >= 3 && strncasecmp(at, "inf", 3) == 0 ? sign * INFINITY : NUMBER_UNKNOWN;
    }
    for (; is_digit(at, end); at++)
        value = 10 * value + (*at - '0');
    for (at += at < end && *at == '.'; is_digit(at, end); at++, exponent--)
        value = 10 * value + (*at - '0');
    exponent += read_exponent(at, end);
    if (exponent <= 0 && exponent > -(int)(sizeof(powers) / sizeof(*powers)))
        value /= powers[-exponent];
    else if (value > 0)
        value *= pow(10, exponent);
    return isfinite(value) ? sign * value : NUMBER_UNKNOWN;
}
