#include "watchdogd/progress/number.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

double number_parse(const char *text, size_t length)
{
    char copy[128];
    char *end = copy;

    /* The copy ends at a space, which strtod would skip, and at the x of a hexadecimal number. */
    for (size_t i = 0;
         i < length && end < copy + sizeof(copy) - 2 && text[i] > ' ' && (text[i] | 0x20) != 'x'; i++) {
        if (i && (text[i] == '+' || text[i] == '-') && !isalpha((unsigned char)text[i - 1]))
            *end++ = 'e';
        *end++ = (char)((text[i] | 0x20) == 'd' ? 'e' : text[i]);
    }
    *end = '\0';
    errno = 0;
    double value = strtod(copy, &end);

    return end == copy || (isinf(value) && errno == ERANGE) ? NUMBER_UNKNOWN : isnan(value) ? NAN : value;
}
