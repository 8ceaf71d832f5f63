#include "cli/advice/comparable_runs.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/model/extrapolation.h"

int runs_add(void *runs, const struct record *record)
{
    struct runs *to = runs;

    if (!ARRAY_GROW(to->run, to->count))
        return -ENOMEM;
    struct record *run = &to->run[to->count++];

    *run = *record;
    /* A signal from the watchdog may have made the run leave out some of its work. */
    if (run->outcome == OUTCOME_FINISHED && record_stopped_by(run))
        run->outcome = OUTCOME_STOPPED;
    /* A table need not have a column of nodes. */
    if (run->configuration.nodes < 1)
        run->configuration.nodes = 1;
    return 0;
}

void runs_free(struct runs *runs)
{
    free(runs->run);
    *runs = (struct runs){0};
}

bool run_build_is_image(const struct record *run)
{
    char name[sizeof(run->configuration.build)];

    image_short_name(run->image, name, sizeof(name));
    return text_equal(name, run->configuration.build);
}

/* Zero is not known. */
static bool agree(double a, double b)
{
    return a == 0 || b == 0 || a == b;
}

bool runs_are_alike(const struct record *a, const struct record *b, unsigned ignore)
{
    const struct configuration *x = &a->configuration;
    const struct configuration *y = &b->configuration;
    bool scale = x->nodes == y->nodes && x->cpus == y->cpus && a->booking.tasks == b->booking.tasks &&
                 a->booking.cpus_per_task == b->booking.cpus_per_task;
    /* More nodes are more of the same only if each is used alike. */
    bool shape = agree((double)x->cpus / (double)x->nodes, (double)y->cpus / (double)y->nodes) &&
                 agree((double)a->booking.cpus_per_task, (double)b->booking.cpus_per_task) &&
                 a->booking.cpu_quota == b->booking.cpu_quota &&
                 text_equal(a->booking.memory.per_node, b->booking.memory.per_node) &&
                 text_equal(a->booking.memory.per_cpu, b->booking.memory.per_cpu);
    bool build = strcasecmp(x->build, y->build) == 0 && text_equal(a->image, b->image);

    return shape && (scale || ignore & IGNORE_SCALE) && (build || ignore & IGNORE_BUILD) &&
           strcasecmp(x->environment, y->environment) == 0 && text_equal(x->node_class, y->node_class) &&
           text_equal(x->program, y->program) && text_equal(a->cluster, b->cluster) &&
           text_equal(a->booking.partition, b->booking.partition) &&
           text_equal(a->booking.constraint, b->booking.constraint) &&
           a->booking.sharing == b->booking.sharing;
}

static bool has_time(const struct record *run)
{
    return run->outcome == OUTCOME_FINISHED || run->trial.cut_short;
}

/* A run that ended early has stated only the start of its size. */
static bool is_of_size(const struct record *run, const char *size)
{
    struct configuration whole = {0};
    struct configuration own = {0};

    TEXT_SET(whole.size, size);
    TEXT_SET(own.size, run->configuration.size);
    return run->outcome == OUTCOME_FINISHED || (!size[0] && own.size[0]) ? text_equal(own.size, size)
                                                                         : configuration_fits(&whole, &own);
}

static bool is_word_letter(char letter)
{
    return isalnum((unsigned char)letter) || letter == '.' || letter == '_';
}

/* "atoms=100" is not in "atoms=10000". */
static bool has_words(const char *size, const char *wanted)
{
    size_t length = strlen(wanted);

    for (const char *at = size; length && (at = strcasestr(at, wanted)); at++)
        if ((at == size || !is_word_letter(at[-1]) || !is_word_letter(at[0])) &&
            (!is_word_letter(at[length]) || !is_word_letter(at[length - 1])))
            return true;
    return !length;
}

static size_t count_ways(const struct runs *runs, const char *size)
{
    AUTO_FREE size_t *ways = calloc(runs->count, sizeof(*ways));
    size_t count = 0;

    for (size_t i = 0; ways && i < runs->count; i++) {
        size_t way = 0;

        if (!has_time(&runs->run[i]) || !is_of_size(&runs->run[i], size))
            continue;
        while (way < count && !runs_are_alike(&runs->run[ways[way]], &runs->run[i], IGNORE_NOTHING))
            way++;
        if (way == count)
            ways[count++] = i;
    }
    return count;
}

int runs_keep_one_size(struct runs *runs, const char *wanted, char size[SIZE_TEXT])
{
    AUTO_JSON json_t *tried = json_object();
    size_t max = 0;
    size_t kept = 0;
    bool exact = false;

    size[0] = '\0';
    for (size_t i = 0; i < runs->count; i++)
        exact |= wanted[0] && text_equal(runs->run[i].configuration.size, wanted);
    for (size_t i = runs->count; i-- > 0;) {
        const char *own = runs->run[i].configuration.size;

        if (!own[0] || !has_time(&runs->run[i]) ||
            (exact ? !text_equal(own, wanted) : !has_words(own, wanted)) || json_object_get(tried, own))
            continue;
        json_object_set_new(tried, own, json_true());
        size_t ways = count_ways(runs, own);

        if (ways > max) {
            max = ways;
            text_set(size, SIZE_TEXT, own);
        }
    }
    if (!size[0])
        return wanted[0] ? -ENOENT : 0;
    /* The runs that state no size are a size of their own. */
    if (!wanted[0] && count_ways(runs, "") > max)
        size[0] = '\0';
    for (size_t i = 0; i < runs->count; i++)
        if (is_of_size(&runs->run[i], size))
            memmove(&runs->run[kept++], &runs->run[i], sizeof(*runs->run));
    int dropped = (int)(runs->count - kept);

    runs->count = kept;
    return dropped;
}

/* How much of the work was done before the run began, in steps. */
static double steps_skipped(const struct record *run)
{
    return !record_is_partial(run) || run->start == START_AFRESH ? 0
           : run->first_step > 0                                 ? run->first_step
                                                                 : INFINITY;
}

void runs_mark_partial(struct runs *runs)
{
    double fewest = INFINITY;

    for (size_t i = 0; i < runs->count; i++)
        if (has_time(&runs->run[i]))
            fewest = fmin(fewest, steps_skipped(&runs->run[i]));
    for (struct record *run = runs->run; run < runs->run + runs->count; run++)
        if (run->outcome == OUTCOME_FINISHED && (run->to_be_continued || steps_skipped(run) > fewest))
            run->outcome = OUTCOME_UNFINISHED;
}

double runs_extrapolate(const struct runs *runs, const struct record *trial, int64_t total_steps)
{
    if (total_steps > 0 || trial->trial.total_steps > 0)
        return extrapolate(trial, (double)(total_steps > 0 ? total_steps : trial->trial.total_steps));
    /* A program knows only the end of its current stage, so a whole run says more, unless it was shorter. But
     * how many lines it prints depends on its build and its ranks. */
    for (size_t i = text_equal(trial->position.counter, "new_line") ? 0 : runs->count; i-- > 0;) {
        const struct record *run = &runs->run[i];

        if (run->outcome == OUTCOME_FINISHED && run->position.step > trial->position.step &&
            text_equal(run->position.app, trial->position.app) &&
            text_equal(run->position.counter, trial->position.counter))
            return extrapolate(trial, fmax(run->position.step, trial->position.total));
    }
    return extrapolate(trial, trial->position.total);
}
