#include "watchdogd/progress/program.h"

#include <ctype.h>
#include <math.h>

#include "common/base/text.h"
#include "watchdogd/progress/number.h"

enum { NAN_STRONG = 10 };
/* Any program may print "step 5". A profile of few rules may have nothing longer to go by. */
enum { LETTERS_TO_BEAR_OUT = 8, FEW_RULES = 8, RULES_TO_BEAR_OUT_LATE = 3 };

struct match {
    const struct line *line;
    struct span groups[PATTERN_GROUPS];
    double now_s;
    bool counted;
};

double program_count(const struct program *program, size_t counter)
{
    return program->counted_before[counter] +
           program->variables[program->application->profile.counters[counter].value];
}

void program_start(struct program *program, struct application *application)
{
    double counted[COUNTERS_MAX] = {0};

    for (size_t i = 0;
         application && application == program->application && i < application->profile.counter_count; i++)
        counted[i] = program_count(program, i);
    memset(program, 0, sizeof(*program));
    memcpy(program->counted_before, counted, sizeof(counted));
    program->application = application;
    program->phase = "";
    program->changed = true;
}

static double count_words(const struct line *line)
{
    size_t words = 0;

    for (size_t i = 0; i < line->length; i++)
        words += line->text[i] > ' ' && (i == 0 || line->text[i - 1] <= ' ');
    return (double)words;
}

static double term_value(const struct program *program, const struct term *term, const struct match *match)
{
    if (term->type == TERM_GROUP) {
        struct span group = match->groups[term->index];

        return group.start ? number_parse(group.start, group.length) : NUMBER_UNKNOWN;
    }
    return term->type == TERM_VARIABLE ? program->variables[term->index]
           : term->type == TERM_WORDS  ? count_words(match->line)
                                       : term->number;
}

static double evaluate(const struct program *program, const struct sum *sum, const struct match *match)
{
    double total = 0;
    double product = 0;

    for (size_t i = 0; i < sum->count; i++) {
        double value = term_value(program, &sum->terms[i], match);
        char operation = sum->terms[i].operation;

        /* Our own division by zero must not look like a program that has diverged. */
        if (value == NUMBER_UNKNOWN || (operation == '/' && value == 0))
            return NUMBER_UNKNOWN;
        if (operation == '*' || operation == '/') {
            product = operation == '*' ? product * value : product / value;
        } else {
            total += product;
            product = operation == '-' ? -value : value;
        }
    }
    return total + product;
}

/* Those conditions that need the match, or those that do not and so can save it. */
static bool conditions_hold(const struct program *program, const struct rule *rule, const struct match *match,
                            bool with_groups)
{
    for (size_t i = 0; i < rule->condition_count; i++) {
        const struct condition *condition = &rule->conditions[i];

        if (condition->uses_groups != with_groups)
            continue;
        double left = evaluate(program, &condition->left, match);
        double right = evaluate(program, &condition->right, match);

        if (!(left < right   ? condition->below
              : left > right ? condition->above
                             : left == right && condition->equal))
            return false;
    }
    return true;
}

size_t program_main_counter(const struct program *program)
{
    const struct app_profile *profile = &program->application->profile;
    size_t i = 0;

    while (i < profile->counter_count && program->variables[profile->counters[i].value] == 0)
        i++;
    return i;
}

static void track(struct program *program, int variable, double value, const struct match *match)
{
    const struct app_profile *profile = &program->application->profile;
    bool any = false;

    if (!isfinite(value)) {
        int64_t streak = ++program->nan_streak[variable];

        program->changed |= sign_raise(
            &program->nan, streak >= NAN_STRONG || program->nan.strength == SIGN_STRONG, match->now_s,
            "its %s has become %s", profile->variables[variable], isnan(value) ? "NaN" : "infinite");
        if (program->nan.step == 0 && program_main_counter(program) < profile->counter_count)
            program->nan.step = program_count(program, program_main_counter(program));
        text_set_bytes(program->nan.quote, sizeof(program->nan.quote), match->line->text,
                       match->line->length);
    } else if (program->nan_streak[variable]) {
        program->nan_streak[variable] = 0;
        for (size_t i = 0; i < profile->variable_count; i++)
            any |= program->nan_streak[i] > 0;
        if (!any)
            program->nan.strength = SIGN_ABSENT;
    }
}

static void assign(struct program *program, int variable, double value, struct match *match)
{
    const struct app_profile *profile = &program->application->profile;
    double old = program->variables[variable];
    size_t counter = 0;

    while (counter < profile->counter_count && profile->counters[counter].value != variable)
        counter++;
    if (profile->tracked[variable])
        track(program, variable, value, match);
    if (counter < profile->counter_count && !(fabs(value) < 1e15))
        return;
    program->variables[variable] = value;
    if (counter == profile->counter_count || value == old)
        return;
    match->counted = true;
    if (program->first[counter] <= 0)
        program->first[counter] = value;
    else if (program->stride[counter] <= 0)
        program->stride[counter] = value - old;
    program->restarted[counter] |= value < old;
    program->steps[counter] += fmax(value - old, 0);
    program->stepped = program->stepped_since_end = true;
}

/* Each label keeps its first value: later ones belong to fragments, auxiliary bases or later tasks. */
static void add_size(struct program *program, const char *label, struct span value)
{
    char text[72];

    for (size_t i = 0; i < program->label_count; i++)
        if (text_equal(program->labels[i], label))
            return;
    if (program->label_count == SIZE_LABELS || !value.start)
        return;
    program->labels[program->label_count++] = label;
    text_set_bytes(text, sizeof(text), value.start, value.length);
    char *word = text_trim(text);

    for (char *at = word; *at; at++)
        *at = (char)(*at == ' ' || *at == ';' ? '_' : tolower((unsigned char)*at));
    TEXT_APPEND(program->size, "%s %s=%s", program->size[0] ? "" : program->application->profile.name, label,
                word);
    program->changed = true;
}

static void end(struct program *program, enum ending ending, const struct match *match)
{
    /* An end banner does not undo an error before it. */
    if (program->ended && program->ending >= END_NONCONVERGING && ending < program->ending)
        return;
    /* An error after a good end is that of the script's next command. A bar's end is only the bar's. */
    if (program->ended && program->ending == END_FINISHED && ending >= END_FAILED &&
        !program->stepped_since_end && !program->application->profile.weak)
        return;
    program->stepped_since_end = false;
    program->unconverged |= ending == END_NONCONVERGING;
    program->ended = true;
    program->ending = ending;
    program->changed = true;
    if (ending == END_FATAL && sign_raise(&program->fatal, false, match->now_s, "it printed a fatal error"))
        text_set_bytes(program->fatal.quote, sizeof(program->fatal.quote), match->line->text,
                       match->line->length);
}

static void apply(struct program *program, const struct effect *effect, struct match *match)
{
    const struct app_profile *profile = &program->application->profile;
    int target = effect->target;

    switch (effect->verb) {
    case VERB_COUNT:
        assign(program, target, program->variables[target] + 1, match);
        break;
    case VERB_SET:
        assign(program, target, evaluate(program, &effect->value, match), match);
        break;
    case VERB_SIZE:
        add_size(program, effect->text, match->groups[target]);
        break;
    case VERB_PHASE:
        program->phase = effect->text;
        break;
    case VERB_ITERATE:
        program->changed |= minimiser_step(&program->minimisers[target], &profile->minimisers[target],
                                           program->variables, match->now_s);
        break;
    case VERB_RESET:
        minimiser_reset(&program->minimisers[target]);
        break;
    case VERB_PROGRAM:
        program->ended = false;
        program->fatal.strength = SIGN_ABSENT;
        break;
    case VERB_END:
        end(program, target, match);
        break;
    case VERB_MARK:
        program->work.resumed |= target == MARK_RESUMED;
        program->work.to_be_continued |= target == MARK_TO_BE_CONTINUED;
        if (target <= MARK_NONCONVERGING)
            program->unconverged = target;
        break;
    case VERB_TASK:
        if (effect->text)
            work_add_task(&program->work, effect->text, strlen(effect->text));
        else
            work_add_task(&program->work, match->groups[target].start, match->groups[target].length);
        break;
    case VERB_WARN:
        if (effect->text[0])
            program->changed |= sign_raise(&program->warning, false, match->now_s, "%s", effect->text);
        else
            program->warning.strength = SIGN_ABSENT;
        break;
    }
}

/* What comes before a program's banner, such as another of its signatures, is not a run of its own. */
static bool has_run(const struct program *program)
{
    return program->ended || program->label_count ||
           program_main_counter(program) < program->application->profile.counter_count;
}

static bool begins(const struct rule *rule)
{
    return rule->effects[0].verb == VERB_PROGRAM && rule->effects[0].target == PROGRAM_BEGIN;
}

static void note_use(struct program *program, int rule, struct span matched, bool first_of_line)
{
    if (program->rules_used >> rule & 1)
        return;
    program->rules_used |= UINT64_C(1) << rule;
    for (size_t i = 0; i < matched.length && first_of_line; i++)
        program->letters_matched += isalpha((unsigned char)matched.start[i]) != 0;
}

enum line_use program_take(struct program *program, const struct line *line, double now_s,
                           struct error *problem)
{
    const struct app_profile *profile = &program->application->profile;
    uint64_t left = prefix_filter_candidates(program->application->rules, line->text, line->length);
    enum line_use use = LINE_IGNORED;
    const struct pattern *tried = NULL;
    struct match match;
    int r = 0;

    match.line = line;
    match.now_s = now_s;
    match.counted = false;
    for (; left; left &= left - 1) {
        int index = __builtin_ctzll(left);
        const struct rule *rule = &profile->rules[index];

        if (!conditions_hold(program, rule, &match, false))
            continue;
        if (rule->pattern != tried)
            r = pattern_match(tried = rule->pattern, line->text, line->length, match.groups);
        if (r < 0)
            error_write(problem, 0, "%s: the pattern of rule %d is too slow, backtracking without bound",
                        program->application->path, index + 1);
        if (r <= 0 || !conditions_hold(program, rule, &match, true))
            continue;
        if (begins(rule) && has_run(program))
            return LINE_BEGINS_ANOTHER;
        if (!begins(rule))
            note_use(program, index, match.groups[0], use == LINE_IGNORED);
        for (size_t i = 0; i < rule->effect_count; i++)
            apply(program, &rule->effects[i], &match);
        use = match.counted ? LINE_COUNTED : LINE_USED;
    }
    return use;
}

enum outcome program_outcome(const struct program *program)
{
    if (!program->application)
        return OUTCOME_UNKNOWN;
    if (program->unconverged)
        return OUTCOME_NONCONVERGING;
    if (program_is_running(program) || (program->work.to_be_continued && program->ending == END_FINISHED))
        return OUTCOME_UNFINISHED;
    return program->ending == END_FINISHED ? OUTCOME_FINISHED : OUTCOME_FAILED;
}

bool program_began_afresh(const struct program *program)
{
    const struct app_profile *profile = &program->application->profile;

    /* An optimisation that goes on from its last geometry counts from 1 again. */
    if (program->work.resumed || program->minimisers[0].steps)
        return false;
    for (const struct rule *rule = profile->rules; rule < profile->rules + profile->rule_count; rule++)
        for (size_t i = 0; i < rule->effect_count; i++)
            if (rule->effects[i].verb == VERB_MARK && rule->effects[i].target == MARK_RESUMED)
                return true;
    return false;
}

const struct sign *program_sign(const struct program *program, enum sign_type type)
{
    const struct sign *found = type == SIGN_NAN       ? &program->nan
                               : type == SIGN_PLATEAU ? &program->warning
                                                      : NULL;

    if (type == SIGN_FATAL)
        return &program->fatal;
    if (!program_is_running(program))
        return NULL;
    for (size_t i = 0; i < program->application->profile.minimiser_count && type <= SIGN_PLATEAU; i++) {
        const struct sign *sign =
            type == SIGN_CYCLE ? &program->minimisers[i].cycle : &program->minimisers[i].plateau;

        if (!found || sign->strength > found->strength)
            found = sign;
    }
    return found;
}

bool program_is_borne_out(const struct program *program, bool late)
{
    size_t rules = program->application->profile.rule_count;

    if (late)
        return __builtin_popcountll(program->rules_used) >= RULES_TO_BEAR_OUT_LATE ||
               (program->ended && program->ending == END_FINISHED);
    return !rules || (program->rules_used && (program->letters_matched >= LETTERS_TO_BEAR_OUT ||
                                              rules <= FEW_RULES || program->ended || program->label_count));
}
