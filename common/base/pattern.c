#include "common/base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <string.h>

#include "common/base/text.h"

/* Enough for a search that is quadratic in a line of 1,000 bytes, and a few milliseconds at most. */
enum { MATCH_LIMIT = 2000000, PROBE_RUN = 64 };
/* Machine code takes pages of memory in every job's follower, and most rules meet few lines. */
enum { MATCHES_INTERPRETED = 1000 };

struct pattern {
    pcre2_code *code;
    pcre2_match_data *data;
    pcre2_match_context *context;
    int matches;   /* up to MATCHES_INTERPRETED */
    bool compiled; /* to machine code */
};

void pattern_free(struct pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_code_free(pattern->code);
    pcre2_match_data_free(pattern->data);
    pcre2_match_context_free(pattern->context);
    free(pattern);
}

/* The interpreter leaves its frames in the match data, where they would cost pages for every pattern. */
static int interpret(const struct pattern *pattern, const char *line, size_t length, uint32_t options)
{
    pcre2_match_data *data = pcre2_match_data_create(PATTERN_GROUPS, NULL);
    int count = pcre2_match(pattern->code, (PCRE2_SPTR)line, length, 0, options, data, pattern->context);

    if (count >= 0)
        memcpy(pcre2_get_ovector_pointer(pattern->data), pcre2_get_ovector_pointer(data),
               sizeof(PCRE2_SIZE) * 2 * PATTERN_GROUPS);
    pcre2_match_data_free(data);
    return count;
}

/* Machine code has the last word on whether a line is past the limit, so it does not matter when it comes. */
static int run(struct pattern *pattern, const char *line, size_t length)
{
    size_t code_size = 0;

    if (pattern->matches < MATCHES_INTERPRETED) {
        int count = interpret(pattern, line, length, 0);

        if (count >= PCRE2_ERROR_NOMATCH && ++pattern->matches < MATCHES_INTERPRETED)
            return count;
        pattern->matches = MATCHES_INTERPRETED;
        /* Where executable memory is forbidden, the interpreter stays in use. */
        pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE);
        pattern->compiled =
            pcre2_pattern_info(pattern->code, PCRE2_INFO_JITSIZE, &code_size) == 0 && code_size > 0;
    }
    return pattern->compiled ? pcre2_jit_match(pattern->code, (PCRE2_SPTR)line, length, 0, 0, pattern->data,
                                               pattern->context)
                             : interpret(pattern, line, length, 0);
}

int pattern_match(const struct pattern *pattern, const char *line, size_t length, struct span *groups)
{
    int count = run((struct pattern *)pattern, line, length);

    if (count < 0)
        return count == PCRE2_ERROR_NOMATCH ? 0 : -ELOOP;
    const PCRE2_SIZE *at = pcre2_get_ovector_pointer(pattern->data);

    for (size_t i = 0; groups && i < PATTERN_GROUPS; i++) {
        bool set =
            (count == 0 || i < (size_t)count) && at[2 * i] != PCRE2_UNSET && at[2 * i] <= at[2 * i + 1];

        groups[i] = set ? (struct span){line + at[2 * i], at[2 * i + 1] - at[2 * i]} : (struct span){0};
    }
    return 1;
}

size_t pattern_group_count(const struct pattern *pattern)
{
    uint32_t count = 0;

    pcre2_pattern_info(pattern->code, PCRE2_INFO_CAPTURECOUNT, &count);
    return count;
}

bool pattern_could_start(const struct pattern *pattern, const char *bytes, size_t length)
{
    return interpret(pattern, bytes, length, PCRE2_PARTIAL_SOFT) != PCRE2_ERROR_NOMATCH;
}

/* Nested repeats such as (a+)+$ explode on a run of one character that then fails to match. The run is tried
 * after the pattern's leading words, and is followed by its text, which holds any literal that it needs. */
static bool explodes(const struct pattern *pattern, const char *text)
{
    const char *start = text + (text[0] == '^');
    int lead = (int)strcspn(start, "\\()[{.*+?|$");
    char candidates[PATTERN_SIZE + 8];
    char probe[2 * PATTERN_SIZE + PROBE_RUN + 8];
    bool tried[256] = {false};

    TEXT_FORMAT(candidates, "a1 .%s", text);
    for (const char *at = candidates; *at; at++) {
        char run_of_one[PROBE_RUN + 1] = "";

        if (tried[(unsigned char)*at])
            continue;
        tried[(unsigned char)*at] = true;
        memset(run_of_one, *at, PROBE_RUN);
        TEXT_FORMAT(probe, "%.*s%s\x01%s\x01", lead, start, run_of_one, text);
        if (pattern_match(pattern, probe, strlen(probe), NULL) < 0)
            return true;
    }
    return false;
}

static int prepare(struct pattern *pattern, const char *text, bool anchored, struct error *error)
{
    PCRE2_UCHAR cause[120];
    PCRE2_SIZE offset = 0;
    int code = 0;

    if (strlen(text) >= PATTERN_SIZE)
        return fail(error, -EINVAL, "the pattern is longer than %d bytes", PATTERN_SIZE - 1);
    pattern->code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                                  PCRE2_NEVER_UTF | (anchored ? PCRE2_ANCHORED : 0), &code, &offset, NULL);
    if (!pattern->code) {
        pcre2_get_error_message(code, cause, sizeof(cause));
        return fail(error, -EINVAL, "bad pattern '%.200s': %s, at offset %zu", text, (char *)cause, offset);
    }
    pattern->data = pcre2_match_data_create(PATTERN_GROUPS, NULL);
    pattern->context = pcre2_match_context_create(NULL);
    if (!pattern->data || !pattern->context)
        return fail_memory(error);
    pcre2_set_match_limit(pattern->context, MATCH_LIMIT);
    pcre2_set_heap_limit(pattern->context, 4096);
    if (pattern_match(pattern, "", 0, NULL) == 1)
        return fail(error, -EINVAL, "bad pattern '%.200s': it matches an empty line", text);
    if (explodes(pattern, text))
        return fail(error, -EINVAL,
                    "bad pattern '%.200s': it is too slow, backtracking without bound; "
                    "avoid a repeat inside a repeat, as in (a+)+",
                    text);
    return 0;
}

int pattern_compile(const char *text, bool anchored, struct pattern **pattern, struct error *error)
{
    struct pattern *made = calloc(1, sizeof(*made));
    int r = made ? prepare(made, text, anchored, error) : fail_memory(error);

    if (r < 0)
        pattern_free(made);
    else
        *pattern = made;
    return r;
}
