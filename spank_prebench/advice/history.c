#include "spank_prebench/advice/history.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/extrapolation.h"
#include "common/text.h"

int history_add(void *history, const struct record *record)
{
    struct history *to = history;

    if (to->count == to->room) {
        struct record *runs = reallocarray(to->runs, 2 * to->room + 16, sizeof(*runs));

        if (!runs)
            return -ENOMEM;
        to->runs = runs;
        to->room = 2 * to->room + 16;
    }
    struct record *run = &to->runs[to->count++];

    *run = *record;
    /* A table need not have a column of nodes. */
    if (run->configuration.nodes < 1)
        run->configuration.nodes = 1;
    return 0;
}

void history_free(struct history *history)
{
    free(history->runs);
    *history = (struct history){0};
}

bool runs_are_alike(const struct record *a, const struct record *b, unsigned but)
{
    const struct configuration *x = &a->configuration;
    const struct configuration *y = &b->configuration;
    bool scale = x->nodes == y->nodes && x->cpus == y->cpus && a->booking.tasks == b->booking.tasks &&
                 a->booking.cpus_per_task == b->booking.cpus_per_task &&
                 a->booking.cpu_quota == b->booking.cpu_quota;
    bool build = strcasecmp(x->build, y->build) == 0 && text_equal(a->image, b->image);

    return (scale || but & BUT_SCALE) && (build || but & BUT_BUILD) &&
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
    return run->outcome == OUTCOME_FINISHED && own.size[0] ? text_equal(own.size, size)
                                                           : configuration_fits(&whole, &own);
}

static size_t count_ways(const struct history *history, const char *size)
{
    AUTO_FREE size_t *ways = calloc(history->count, sizeof(*ways));
    size_t count = 0;

    for (size_t i = 0; ways && i < history->count; i++) {
        size_t way = 0;

        if (!has_time(&history->runs[i]) || !is_of_size(&history->runs[i], size))
            continue;
        while (way < count && !runs_are_alike(&history->runs[ways[way]], &history->runs[i], BUT_NOTHING))
            way++;
        if (way == count)
            ways[count++] = i;
    }
    return count;
}

int history_keep_one_size(struct history *history, const char *wanted, char size[SIZE_TEXT])
{
    AUTO_JSON json_t *tried = json_object();
    size_t most = 0;
    size_t kept = 0;
    bool exact = false;

    size[0] = '\0';
    for (size_t i = 0; i < history->count; i++)
        exact |= wanted[0] && text_equal(history->runs[i].configuration.size, wanted);
    for (size_t i = history->count; i-- > 0;) {
        const char *own = history->runs[i].configuration.size;

        if (!own[0] || !has_time(&history->runs[i]) ||
            (exact ? !text_equal(own, wanted) : !strcasestr(own, wanted)) || json_object_get(tried, own))
            continue;
        json_object_set_new(tried, own, json_true());
        size_t ways = count_ways(history, own);

        if (ways > most) {
            most = ways;
            text_set(size, SIZE_TEXT, own);
        }
    }
    if (!size[0])
        return wanted[0] ? -ENOENT : 0;
    for (size_t i = 0; i < history->count; i++)
        if (is_of_size(&history->runs[i], size))
            memmove(&history->runs[kept++], &history->runs[i], sizeof(*history->runs));
    int dropped = (int)(history->count - kept);

    history->count = kept;
    return dropped;
}

double history_extrapolate(const struct history *history, const struct record *trial, int64_t total_steps)
{
    if (total_steps > 0 || trial->trial.total_steps > 0)
        return extrapolate(trial, (double)(total_steps > 0 ? total_steps : trial->trial.total_steps));
    /* A program knows only the end of its current stage, so a whole run says more, unless it was shorter. */
    for (size_t i = history->count; i-- > 0;) {
        const struct record *run = &history->runs[i];

        if (run->outcome == OUTCOME_FINISHED && run->position.step > trial->position.step &&
            text_equal(run->position.app, trial->position.app) &&
            text_equal(run->position.counter, trial->position.counter))
            return extrapolate(trial, fmax(run->position.step, trial->position.total));
    }
    return extrapolate(trial, trial->position.total);
}
