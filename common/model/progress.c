#include "common/model/progress.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

static const char *const strength_names[] = {"absent", "weak", "strong", NULL};

static const struct field sign_fields[] = {
    FIELD_OF_ENUM(struct sign, strength, strength_names),
    FIELDS(struct sign, since_s, until_s, text, quote),
    {0},
};

const struct field progress_fields[] = {
    FIELDS(struct progress, last_s, longest_gap_s, gaps, cancelled, illegal_instruction, bytes,
           repeated_bytes),
    FIELD_OF_OBJECT(struct progress, position, position_fields),
    FIELD_OF_OBJECT(struct progress, curve, curve_fields),
    FIELD(struct progress, size),
    FIELD_OF_ENUM(struct progress, outcome, outcome_names),
    FIELDS(struct progress, ends_quietly, earlier_finished),
    FIELD_OF_OBJECT(struct progress, cycle, sign_fields),
    FIELD_OF_OBJECT(struct progress, plateau, sign_fields),
    FIELD_OF_OBJECT(struct progress, nan, sign_fields),
    FIELD_OF_OBJECT(struct progress, fatal, sign_fields),
    FIELD_OF_OBJECT(struct progress, repeat, sign_fields),
    FIELD_OF_OBJECT(struct progress, frozen, sign_fields),
    {0},
};

struct sign *progress_sign(struct progress *progress, enum sign_type type)
{
    struct sign *const signs[SIGN_COUNT] = {&progress->cycle, &progress->plateau, &progress->nan,
                                            &progress->fatal, &progress->repeat,  &progress->frozen};

    return signs[type];
}

void progress_init(struct progress *progress)
{
    memset(progress, 0, sizeof(*progress));
    position_init(&progress->position);
}

void progress_mark(struct progress *progress, double now_s)
{
    if (now_s <= progress->last_s)
        return;
    progress->longest_gap_s = fmax(progress->longest_gap_s, now_s - progress->last_s);
    progress->last_s = now_s;
    progress->gaps++;
}

bool sign_raise(struct sign *sign, bool strong, double now_s, const char *format, ...)
{
    bool news = sign->strength < (strong ? SIGN_STRONG : SIGN_WEAK);
    va_list arguments;

    if (sign->strength == SIGN_ABSENT)
        *sign = (struct sign){.since_s = now_s, .until_s = NAN};
    sign->strength = strong ? SIGN_STRONG : SIGN_WEAK;
    va_start(arguments, format);
    vsnprintf(sign->text, sizeof(sign->text), format, arguments);
    va_end(arguments);
    return news;
}
