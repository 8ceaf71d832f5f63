#include "watchdogd/progress/divergence.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"

enum { NAN_WEAK = 3, NAN_STRONG = 10, TRIAL_PASSES = 3 };
/* Lightning's bar shows the mean of 20 steps, so one bad batch that the training skips stays there for long.
 */
enum { NAN_STRONG_IN_BAR = 100, NAN_STRONG_IN_FULL_BAR = 25 };
/* A value that is no longer printed, while other lines are, stops counting after this many of its intervals.
 */
static const double lapse_intervals = 5;

static bool is_named(const struct quantity *quantity)
{
    return quantity->assigned || quantity->kind == QUANTITY_OBJECTIVE;
}

static uint32_t key_of(const struct shape *shape, size_t index)
{
    const struct quantity *quantity = &shape->columns[index].quantity;

    return is_named(quantity) ? quantity->label : (uint32_t)hash_mix(shape->id, index);
}

static uint64_t *name_word(struct divergence *divergence, uint32_t label, uint64_t *bit)
{
    *bit = UINT64_C(1) << (label >> 8) % 64;
    return &divergence->finite_names[(label >> 14) % COUNT_OF(divergence->finite_names)];
}

void divergence_note_names(struct divergence *divergence, const struct shape *shape)
{
    for (size_t i = 0; i < shape->count; i++) {
        const struct column *column = &shape->columns[i];
        uint64_t bit = 0;

        if (column->was_finite && column->real && is_named(&column->quantity)) {
            uint64_t *word = name_word(divergence, column->quantity.label, &bit);

            *word |= bit;
        }
    }
}

static struct spoiled_value *find(struct divergence *divergence, uint32_t key)
{
    for (size_t i = 0; i < SPOILED_MAX; i++)
        if (divergence->spoiled[i].streak && divergence->spoiled[i].key == key)
            return &divergence->spoiled[i];
    return NULL;
}

static struct spoiled_value *add(struct divergence *divergence, uint32_t key, const struct lesson *lesson,
                                 const struct moment *now)
{
    struct spoiled_value *value = divergence->spoiled;

    for (size_t i = 1; i < SPOILED_MAX; i++)
        if (divergence->spoiled[i].streak < value->streak)
            value = &divergence->spoiled[i];
    if (!divergence->open)
        memset(divergence->best, 0, sizeof(divergence->best));
    divergence->open += !value->streak;
    *value = (struct spoiled_value){.key = key,
                                    .since_s = now->seconds,
                                    .since_line = now->line,
                                    .moves = divergence->moves,
                                    .improvements = divergence->improvements,
                                    .passes_left = lesson->restarts ? TRIAL_PASSES + 1 : 0};
    return value;
}

static void take_finite(struct divergence *divergence, const struct shape *shape, size_t index, double value)
{
    const struct column *column = &shape->columns[index];
    enum quantity_kind kind = column->quantity.kind;
    struct spoiled_value *spoiled = find(divergence, key_of(shape, index));

    if (spoiled) {
        spoiled->streak = 0;
        divergence->open--;
        if (divergence->sign_key == spoiled->key)
            divergence->sign.strength = SIGN_ABSENT;
    }
    if (kind < QUANTITY_OBJECTIVE || kind > QUANTITY_SCORE)
        return;
    if (kind == QUANTITY_SCORE)
        value = -value;
    for (size_t i = 0; i < IMPROVING_MAX; i++) {
        bool known = divergence->best[i].label == column->quantity.label;

        if (!known && divergence->best[i].label)
            continue;
        if (!known || value < divergence->best[i].value) {
            divergence->best[i].label = column->quantity.label;
            divergence->best[i].value = value;
            divergence->improvements += known;
        }
        return;
    }
}

static bool names_a_trial(const struct shape *shape)
{
    for (size_t i = 0; i < shape->count; i++)
        if (shape->columns[i].quantity.kind == QUANTITY_TRIAL)
            return true;
    return false;
}

/* The 45 of "45%|####", or NULL for a line that is no progress bar. */
static const struct number *bar_percentage(const struct lesson_input *input)
{
    const struct split_line *split = input->split;

    for (const struct number *number = split->numbers; number < split->numbers + split->count; number++)
        if (number->to + 2U <= input->line->length && memcmp(input->line->text + number->to, "%|", 2) == 0)
            return number;
    return NULL;
}

static bool has_finite_objective(const struct shape *shape, const struct split_line *split)
{
    for (size_t i = 0; i < shape->count; i++)
        if (shape->columns[i].quantity.kind == QUANTITY_OBJECTIVE &&
            split->numbers[i].form != FORM_NOT_FINITE)
            return true;
    return false;
}

/* A progress bar shows a value again at each step until the script renews it. It may also show NaN for a loss
 * that the script never sets, beside the real ones. */
static bool has_lasted(const struct spoiled_value *value, const struct lesson_input *input,
                       const struct shape *shape, size_t index)
{
    const struct number *percentage = bar_percentage(input);
    const struct column *column = &shape->columns[index];

    if (!percentage)
        return value->streak >= NAN_STRONG;
    if (!column->was_finite && has_finite_objective(shape, input->split))
        return false;
    return value->streak >= (number_value(percentage) < 100 ? NAN_STRONG_IN_BAR : NAN_STRONG_IN_FULL_BAR) &&
           (float)(input->now.line - value->since_line) >= NAN_STRONG * column->held_lines;
}

/* Healthy programs print best=inf, and NaN for a figure that does not apply. So a value counts only if it was
 * once finite, or is a named NaN while nothing else moves. */
static bool take_not_finite(struct divergence *divergence, const struct learner *learner,
                            const struct lesson_input *input, const struct lesson *lesson, size_t index)
{
    const struct shape *shape = lesson->shape;
    const struct quantity *quantity = &shape->columns[index].quantity;
    bool nan = input->split->numbers[index].digits;
    bool objective = quantity->kind == QUANTITY_OBJECTIVE;
    uint64_t bit = 0;
    const uint64_t *names = name_word(divergence, quantity->label, &bit);
    bool was_finite = shape->columns[index].was_finite || (is_named(quantity) && (*names & bit));
    uint32_t key = key_of(shape, index);
    double now_s = input->now.seconds;

    if (!(was_finite || (nan && is_named(quantity))) || quantity->percent || quantity->kind >= QUANTITY_TIME)
        return false;
    struct spoiled_value *value = find(divergence, key);

    if (!value)
        value = add(divergence, key, lesson, &input->now);
    value->others_move |= value->streak++ && divergence->moves != value->moves;
    value->moves = divergence->moves;
    if (divergence->improvements != value->improvements)
        value->improved_at = value->streak;
    value->improvements = divergence->improvements;
    value->passes_left -= lesson->restarts && value->passes_left;
    /* Improvements grow rarer as a run goes on, so the wait for the next one grows too. */
    bool improving = value->improved_at && value->streak < 2 * value->improved_at + NAN_STRONG;
    bool trial = learner->has_trials || value->passes_left || names_a_trial(shape);
    bool strong =
        has_lasted(value, input, shape, index) && !improving && !trial && (objective || !value->others_move);

    /* In a table whose other columns go on, NaN stands for an empty cell. */
    if (value->streak < NAN_WEAK ||
        (value->others_move && !objective && !(was_finite && is_named(quantity))) ||
        (!strong && divergence->sign.strength == SIGN_STRONG && divergence->sign_key != key))
        return false;
    bool news = sign_raise(&divergence->sign, strong, now_s, "a value has been %s %lld times in a row",
                           nan ? "NaN" : "infinite", (long long)value->streak);

    divergence->sign_key = key;
    divergence->sign.since_s = fmin(divergence->sign.since_s, value->since_s);
    divergence->sign.until_s =
        now_s + lapse_intervals * (now_s - value->since_s) / (double)(value->streak - 1);
    text_set_bytes(divergence->sign.quote, sizeof(divergence->sign.quote), input->line->text,
                   input->line->length);
    return news;
}

bool divergence_take(struct divergence *divergence, const struct learner *learner,
                     const struct lesson_input *input, const struct lesson *lesson, bool is_new)
{
    const struct shape *shape = lesson->shape;
    bool news = false;

    divergence->moves += lesson->moves;
    for (size_t i = 0; i < shape->count; i++)
        if (input->split->numbers[i].form != FORM_NOT_FINITE)
            take_finite(divergence, shape, i, number_value(&input->split->numbers[i]));
    /* A bar that is drawn again shows the same reading again, and so does a table's empty row. */
    for (size_t i = 0; i < shape->count; i++)
        if (input->split->numbers[i].form == FORM_NOT_FINITE &&
            (is_new || (!shape->has_counter && shape->columns[i].quantity.kind == QUANTITY_OBJECTIVE)))
            news |= take_not_finite(divergence, learner, input, lesson, i);
    return news;
}
