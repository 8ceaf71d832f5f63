#include "common/base/duration.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "common/base/text.h"

/* Digits with an optional fraction. Not strtod, which follows the locale and takes "inf" and hex. */
static bool read_number(const char **at, bool fraction, double *value)
{
    if (!isdigit((unsigned char)**at))
        return false;
    for (*value = 0; isdigit((unsigned char)**at); (*at)++)
        *value = *value * 10 + (**at - '0');
    if (fraction && **at == '.' && isdigit((unsigned char)(*at)[1])) {
        double scale = 1;

        for ((*at)++; isdigit((unsigned char)**at); (*at)++) {
            scale /= 10;
            *value += (**at - '0') * scale;
        }
    }
    return true;
}

static double read_unit(const char **at)
{
    static const struct {
        double seconds;
        const char *names[6];
    } units[] = {
        {86400, {"d", "day", "days"}},
        {3600, {"h", "hr", "hrs", "hour", "hours"}},
        {60, {"m", "min", "mins", "minute", "minutes"}},
        {1, {"s", "sec", "secs", "second", "seconds"}},
        {0.001, {"ms"}},
    };
    char word[16];
    size_t length = 0;

    while (isalpha((unsigned char)(*at)[length]))
        length++;
    text_set_bytes(word, sizeof(word), *at, length);
    *at += length;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_index(units[i].names, word) >= 0)
            return units[i].seconds;
    return 0;
}

static bool parse_units(const char *at, double *seconds)
{
    double previous = INFINITY;

    for (*seconds = 0; *at; at += strspn(at, " ")) {
        double number = 0;

        if (!read_number(&at, true, &number))
            return false;
        at += strspn(at, " ");
        double unit = read_unit(&at);

        if (unit <= 0 || unit >= previous)
            return false;
        *seconds += number * unit;
        previous = unit;
    }
    return isfinite(previous);
}

/* M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. */
static bool parse_slurm(const char *at, double *seconds)
{
    bool has_days = strchr(at, '-');
    double days = 0;
    double part[3] = {0};
    size_t count = 0;

    if (has_days && (!read_number(&at, false, &days) || *at++ != '-'))
        return false;
    bool bare = !has_days && !strchr(at, ':');

    do {
        if (count == COUNT_OF(part) || !read_number(&at, bare, &part[count++]))
            return false;
    } while (*at == ':' && *++at);
    if (has_days || count == 3)
        *seconds = days * 86400 + part[0] * 3600 + part[1] * 60 + part[2];
    else
        *seconds = part[0] * 60 + part[1];
    return !*at && at[-1] != ':';
}

int duration_parse(const char *text, double *seconds)
{
    double value = 0;

    if (!text || !(parse_slurm(text, &value) || parse_units(text, &value)) || !(value <= DURATION_MAX_S))
        return -EINVAL;
    *seconds = value;
    return 0;
}

struct short_text duration_format(double seconds)
{
    static const struct {
        long long from_s, large_s, small_s;
        char large, small;
    } scales[] = {{172800, 86400, 3600, 'd', 'h'}, {3600, 3600, 60, 'h', 'm'}, {120, 60, 1, 'm', 's'}};
    struct short_text out;

    seconds = fmin(fmax(seconds, 0), 100 * DURATION_MAX_S);
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        long long rounded = llround(seconds / (double)scales[i].small_s) * scales[i].small_s;

        if (llround(seconds) < scales[i].from_s)
            continue;
        TEXT_FORMAT(out.text, "%lld%c", rounded / scales[i].large_s, scales[i].large);
        if (rounded % scales[i].large_s)
            TEXT_APPEND(out.text, "%lld%c", rounded % scales[i].large_s / scales[i].small_s, scales[i].small);
        return out;
    }
    double steps = seconds < 0.1 ? 1000 : seconds < 10 ? 10 : 1;

    TEXT_FORMAT(out.text, "%gs", round(seconds * steps) / steps);
    return out;
}

struct short_text date_format(double unix_s)
{
    struct short_text out = {"-"};
    time_t when = (time_t)fmin(fmax(unix_s, 0), 1e11);
    struct tm local;

    if (when > 0 && localtime_r(&when, &local))
        strftime(out.text, sizeof(out.text), "%Y-%m-%d %H:%M:%S", &local);
    return out;
}

static double read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double clock_steady_s(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double clock_unix_s(void)
{
    return read_clock(CLOCK_REALTIME);
}

double clock_thread_s(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}
