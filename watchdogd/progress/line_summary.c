#include "watchdogd/progress/line_summary.h"

#include <string.h>
#include <strings.h>

#include "common/base/text.h"

/* Words that make a length of time in their line a clock's. Without one, "t = 0.5 s" may be simulated time.
 */
static const char *const clock_words[] = {"elapsed",  "wait",    "waiting", "waited",    "uptime", "wall",
                                          "walltime", "cpu",     "eta",     "since",     "ago",    "idle",
                                          "alive",    "running", "runtime", "heartbeat", "still",  NULL};
static const char *const time_units[] = {"s",   "sec",  "secs",   "second",  "seconds", "ms",    "m",
                                         "min", "mins", "minute", "minutes", "h",       "hours", NULL};
static const char *const vital_words[] = {"e", "energy", "etot", "loss", "residual", NULL};

struct scan {
    const char *start, *at, *end;
    struct line_summary *summary;
    uint64_t durations; /* a hash of the lengths of time, which count unless a clock word turns up */
    bool real_duration;
    const char *word; /* the last one, until a value takes it as its label */
    size_t word_length;
    bool assigned;
    bool simulated_date; /* a year long past, as a climate model prints */
    uint32_t column;
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static char peek(const struct scan *scan, const char *at)
{
    return (char)(at && at < scan->end ? *at : '\0');
}

static const char *skip(const struct scan *scan, const char *at, bool (*is)(char))
{
    while (at < scan->end && is(*at))
        at++;
    return at;
}

static bool is_one_of(const char *word, size_t length, const char *const *list)
{
    for (; length && *list; list++)
        if ((*list)[0] == (word[0] | 0x20) && strncasecmp(*list, word, length) == 0 && !(*list)[length])
            return true;
    return false;
}

static void mix(struct scan *scan, const char *end, bool measured)
{
    uint64_t piece = hash_bytes(HASH_START, scan->at, (size_t)(end - scan->at));

    scan->summary->content = (scan->summary->content ^ piece) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    if (measured)
        scan->summary->measured = (scan->summary->measured ^ piece) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    scan->at = end;
}

static void add_reading(struct scan *scan, int value)
{
    struct line_summary *summary = scan->summary;

    if (summary->reading_count < READINGS_MAX)
        summary->readings[summary->reading_count++] = (struct reading){
            .label = scan->word ? (uint32_t)hash_bytes(HASH_START, scan->word, scan->word_length)
                                : scan->column + 1,
            .value = value,
            .assigned = scan->word && scan->assigned,
            .vital = value != READING_FINITE && scan->word &&
                     is_one_of(scan->word, scan->word_length, vital_words),
        };
}

static void take_value(struct scan *scan)
{
    scan->word = NULL;
    scan->assigned = false;
    scan->column++;
}

static bool is_name_part(char c)
{
    return is_letter(c) || c == '_';
}

static void scan_word(struct scan *scan)
{
    static const char *const not_finite[] = {"nan", "inf", "infinity", NULL};
    const char *word = scan->at;
    size_t length = (size_t)(skip(scan, word, is_name_part) - word);

    mix(scan, word + length, true);
    if ((length == 3 || length == 8) && is_one_of(word, length, not_finite)) {
        add_reading(scan, (word[0] | 0x20) == 'n' ? READING_NAN : READING_INFINITE);
        take_value(scan);
        return;
    }
    scan->word = word;
    scan->word_length = length;
    scan->assigned = false;
}

static const char *skip_fraction(const struct scan *scan, const char *at, const char *marks)
{
    return peek(scan, at) && strchr(marks, *at) && is_digit(peek(scan, at + 1)) ? skip(scan, at + 1, is_digit)
                                                                                : at;
}

/* The end of the time of day, Unix time or [uptime] that starts here, or NULL. `digits` ends its first
 * number. */
static const char *clock_end(const struct scan *scan, const char *digits)
{
    const char *at = scan->at;
    ptrdiff_t count = digits - at;
    const char *end = digits;

    while (count <= 3 && peek(scan, end) == ':' && skip(scan, end + 1, is_digit) == end + 3 && end[1] < '6')
        end += 3;
    if (end > digits)
        return scan->simulated_date ? NULL : skip_fraction(scan, end, ".,");
    if ((count == 10 || count == 13 || count == 16 || count == 19) &&
        ((at[0] == '1' && at[1] >= '6') || (at[0] == '2' && at[1] <= '1')))
        return skip_fraction(scan, digits, ".");
    /* 20261225T101500 and its like */
    if (count >= 8 && at[0] == '2' && at[1] == '0' && at[2] >= '2' && at[4] <= '1') {
        if (count == 8 && peek(scan, digits) && strchr("T_-", *digits))
            end = skip(scan, digits + 1, is_digit);
        if (end - at == 15 || count == 14)
            return skip_fraction(scan, end, ".");
    }
    end = skip_fraction(scan, digits, ".");
    return scan->start[0] == '[' && !scan->column && !scan->word && end > digits && peek(scan, end) == ']'
               ? end
               : NULL;
}

static bool is_duration(const struct scan *scan, const char *end)
{
    static const char *const bare[] = {"elapsed", "uptime", "walltime", NULL};
    const char *unit = end + (peek(scan, end) == ' ');
    const char *unit_end = skip(scan, unit, is_letter);

    return (is_one_of(unit, (size_t)(unit_end - unit), time_units) && peek(scan, unit_end) != '/') ||
           (scan->word && is_one_of(scan->word, scan->word_length, bare));
}

static void scan_number(struct scan *scan)
{
    const char *digits = skip(scan, scan->at, is_digit);
    const char *end = clock_end(scan, digits);

    if (end) {
        scan->at = end;
        return;
    }
    if (digits - scan->at == 4 && peek(scan, digits) == '-' && skip(scan, digits + 1, is_digit) == digits + 3)
        scan->simulated_date = memcmp(scan->at, "2020", 4) < 0;
    end = skip_fraction(scan, digits, ".");
    char letter = (char)(peek(scan, end) | 0x20);
    const char *exponent = end + 1 + (peek(scan, end + 1) == '-' || peek(scan, end + 1) == '+');

    if ((letter == 'e' || letter == 'd') && is_digit(peek(scan, exponent)))
        end = skip(scan, exponent, is_digit);
    bool real = end > digits;

    if (is_duration(scan, end)) {
        scan->durations = hash_bytes(scan->durations ^ HASH_START, scan->at, (size_t)(end - scan->at));
        scan->real_duration |= real;
        scan->at = end;
    } else {
        mix(scan, end, real);
        scan->summary->has_real |= real;
        if (real)
            add_reading(scan, READING_FINITE);
    }
    take_value(scan);
}

static bool has_clock_word(const struct scan *scan)
{
    for (const char *at = scan->start; at < scan->end; at++) {
        const char *end = skip(scan, at, is_letter);

        if (is_one_of(at, (size_t)(end - at), clock_words))
            return true;
        at = end - (end == scan->end);
    }
    return false;
}

void summarise_line(const struct line *line, struct line_summary *summary)
{
    struct scan scan = {
        .start = line->text, .at = line->text, .end = line->text + line->length, .summary = summary};

    summary->content = summary->measured = HASH_START;
    summary->has_real = false;
    summary->reading_count = 0;
    while (scan.at < scan.end) {
        char c = *scan.at;

        /* Padding changes with the width of a clock. */
        if (c == ' ' || c == '\t') {
            scan.at++;
        } else if (is_digit(c)) {
            scan_number(&scan);
        } else if (is_name_part(c)) {
            scan_word(&scan);
        } else {
            scan.assigned |= c == '=' || c == ':';
            mix(&scan, scan.at + 1, true);
        }
    }
    if (scan.durations && !has_clock_word(&scan)) {
        summary->content = hash_bytes(summary->content, &scan.durations, sizeof(scan.durations));
        summary->measured = hash_bytes(summary->measured, &scan.durations, sizeof(scan.durations));
        summary->has_real |= scan.real_duration;
    }
}
