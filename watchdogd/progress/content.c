#include "watchdogd/progress/content.h"

#include <string.h>

#include "common/base/text.h"

/* Without a clock, a repeat must be long to mean anything. Known programs print long regular tables. */
enum { ROUNDS_WEAK = 3, ROUNDS_STRONG = 10, REPEATS_STRONG = 50, KNOWN_REPEATS_STRONG = 2000 };
enum { FROZEN_WEAK = 10, FROZEN_STRONG = 100, NAN_WEAK = 3, NAN_STRONG = 10 };
/* A value that is no longer printed stops counting after this many of its usual intervals. */
static const double lapse_intervals = 5;

/* Returns whether the hash is new, and keeps it as the most recent of its set. */
static bool remember(struct memory *memory, uint64_t hash)
{
    hash = (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    uint32_t *set = memory->tags[hash >> (64 - MEMORY_BITS)];
    uint32_t tag = (uint32_t)(hash >> 20) | 1;
    size_t way = 0;

    while (way + 1 < MEMORY_WAYS && set[way] != tag)
        way++;
    bool is_new = set[way] != tag;

    for (; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = tag;
    return is_new;
}

static void quote(struct sign *sign, const struct line *line)
{
    text_set_bytes(sign->quote, sizeof(sign->quote), line->text, line->length);
}

static void note_repeat(struct content *content, const struct line *line, uint64_t hash, bool unknown,
                        double now_s)
{
    content->repeat.until_s = now_s;
    if (content->repeats++ == 0)
        content->first_repeat = hash;
    if (hash != content->first_repeat || ++content->rounds < ROUNDS_WEAK)
        return;
    bool strong = content->rounds >= ROUNDS_STRONG &&
                  content->repeats >= (unknown ? REPEATS_STRONG : KNOWN_REPEATS_STRONG);
    int64_t period = (content->repeats - 1) / (content->rounds - 1);

    if (content->repeat.strength == SIGN_STRONG || (content->repeat.strength && !strong))
        return;
    content->changed |=
        period > 1 ? sign_raise(&content->repeat, strong, now_s,
                                "the same %lld lines come round again and again", (long long)period)
                   : sign_raise(&content->repeat, strong, now_s, "the same line comes again and again");
    content->repeat.until_s = now_s;
    quote(&content->repeat, line);
}

static void note_frozen(struct content *content, const struct line *line, double now_s)
{
    if (++content->frozen_lines != FROZEN_WEAK && content->frozen_lines != FROZEN_STRONG)
        return;
    content->changed |= sign_raise(&content->frozen, content->frozen_lines == FROZEN_STRONG, now_s,
                                   "its steps count on, but no value that it prints changes");
    quote(&content->frozen, line);
}

/* Healthy programs print best=inf, and nan for a figure that does not apply. So a value counts if it was once
 * finite, or if it is NaN and nothing else moves; and it weighs fully only then, or if it is the main one. */
static void note_reading(struct content *content, const struct reading *reading, const struct line *line,
                         bool is_new, double now_s)
{
    struct value_label *label = &content->labels[reading->label % LABELS];

    if (label->name != reading->label && label->streak && reading->value == READING_FINITE)
        return;
    if (label->name != reading->label || reading->value == READING_FINITE) {
        *label = (struct value_label){.name = reading->label, .was_finite = reading->value == READING_FINITE};
        if (content->nan_label == reading->label)
            content->nan.strength = SIGN_ABSENT;
    }
    if (reading->value == READING_FINITE ||
        !(label->was_finite || (is_new && reading->assigned && reading->value == READING_NAN)))
        return;
    if (label->streak++ == 0)
        label->since_s = now_s;
    else
        label->others_move |= content->moves != content->moves_at_nan;
    bool strong =
        label->streak >= NAN_STRONG && (!label->others_move || (label->was_finite && reading->vital));

    if (label->streak < NAN_WEAK || (label->others_move && !label->was_finite) ||
        (!strong && content->nan.strength == SIGN_STRONG && content->nan_label != reading->label))
        return;
    content->nan_label = reading->label;
    content->changed |=
        sign_raise(&content->nan, strong, now_s, "a value has been %s %lld times in a row",
                   reading->value == READING_NAN ? "NaN" : "infinite", (long long)label->streak);
    content->nan.until_s = now_s + lapse_intervals * (now_s - label->since_s) / (double)(label->streak - 1);
    quote(&content->nan, line);
}

static void judge_values(struct content *content, const struct line *line, const struct line_summary *summary,
                         bool is_new, double now_s)
{
    bool not_finite = false;

    if (remember(&content->measured, summary->measured)) {
        content->frozen_lines = 0;
        content->frozen.strength = SIGN_ABSENT;
        content->moves += summary->has_real;
    } else if (summary->has_real) {
        note_frozen(content, line, now_s);
    }
    for (size_t i = 0; i < summary->reading_count; i++) {
        note_reading(content, &summary->readings[i], line, is_new, now_s);
        not_finite |= summary->readings[i].value != READING_FINITE;
    }
    if (not_finite)
        content->moves_at_nan = content->moves;
}

bool content_take(struct content *content, const struct line *line, bool unknown, double now_s)
{
    struct line_summary summary;

    summarise_line(line, &summary);
    /* What was cut off may be new. */
    bool is_new = remember(&content->lines, summary.content) || line->cut;

    if (is_new) {
        content->repeats = content->rounds = 0;
        content->repeat.strength = SIGN_ABSENT;
    } else {
        note_repeat(content, line, summary.content, unknown, now_s);
    }
    if (unknown && !line->cut)
        judge_values(content, line, &summary, is_new, now_s);
    return is_new;
}

void content_clear_signs(struct content *content)
{
    memset(content->labels, 0, sizeof(content->labels));
    content->repeats = content->rounds = content->frozen_lines = 0;
    content->repeat.strength = content->frozen.strength = content->nan.strength = SIGN_ABSENT;
}
