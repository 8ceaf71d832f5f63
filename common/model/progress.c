#include "common/model/progress.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "common/base/text.h"

static const char *const strength_names[] = {"absent", "weak", "strong", NULL};

static const struct field sign_fields[] = {
    FIELD_OF_ENUM(struct sign, strength, strength_names),
    FIELDS(struct sign, since_s, step, until_s, text, quote, file, unattributed),
    {0},
};

static const struct field work_fields[] = {
    FIELDS(struct work, resumed, afresh, first_step, to_be_continued, task),
    {0},
};

const struct field progress_fields[] = {
    FIELDS(struct progress, last_s, longest_gap_s, gaps, cancelled, illegal_instruction, bytes,
           repeated_bytes),
    FIELD_OF_OBJECT(struct progress, position, position_fields),
    FIELD_OF_OBJECT(struct progress, curve, curve_fields),
    FIELD_OF_OBJECT(struct progress, inner_curve, curve_fields),
    FIELDS(struct progress, better_s, minimised_s, size, largest_file),
    FIELD_OF_ENUM(struct progress, outcome, outcome_names),
    FIELDS(struct progress, ends_quietly, earlier_finished),
    FIELD_OF_OBJECT(struct progress, work, work_fields),
    FIELD_OF_OBJECT(struct progress, cycle, sign_fields),
    FIELD_OF_OBJECT(struct progress, plateau, sign_fields),
    FIELD_OF_OBJECT(struct progress, nan, sign_fields),
    FIELD_OF_OBJECT(struct progress, fatal, sign_fields),
    FIELD_OF_OBJECT(struct progress, repeat, sign_fields),
    FIELD_OF_OBJECT(struct progress, frozen, sign_fields),
    FIELD_OF_OBJECT(struct progress, crash, sign_fields),
    {0},
};

void work_add_task(struct work *work, const char *word, size_t length)
{
    char known[TASK_TEXT + 2];
    char wanted[TASK_TEXT + 2] = " ";

    if (!length || strlen(work->task) + length + 1 >= TASK_TEXT)
        return;
    for (size_t i = 0; i < length; i++)
        wanted[i + 1] = (char)(isgraph((unsigned char)word[i]) ? tolower((unsigned char)word[i]) : '_');
    wanted[length + 1] = ' ';
    TEXT_FORMAT(known, " %s ", work->task);
    if (!strstr(known, wanted))
        TEXT_APPEND(work->task, "%s%.*s", work->task[0] ? " " : "", (int)length, wanted + 1);
}

void work_merge(struct work *work, const struct work *other)
{
    work->resumed |= other->resumed;
    work->to_be_continued |= other->to_be_continued;
    for (const char *word = other->task; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");

        work_add_task(work, word, length);
        word += length;
    }
}

struct sign *progress_sign(struct progress *progress, enum sign_type type)
{
    struct sign *const signs[SIGN_COUNT] = {&progress->cycle, &progress->plateau, &progress->nan,
                                            &progress->fatal, &progress->repeat,  &progress->frozen,
                                            &progress->crash};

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
