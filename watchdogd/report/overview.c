#include "watchdogd/report/overview.h"

#include <math.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/quantile.h"
#include "common/base/text.h"
#include "watchdogd/report/report.h"

/* A task with no finding is odd if it takes this many times as long as the finished ones, and this much
 * longer. */
static const double odd_ratio = 3;
static const double odd_excess_s = 10;
enum { FINISHED_TO_COMPARE = 3 };

/* After the concerns. */
enum { RANK_LONG = CONCERN_NONE, RANK_USUAL };

struct overview_row {
    char job[32];
    char node[32];
    char state[32];
    char step[48];
    char remark[80];
    uint64_t id;
    int64_t task, restart, step_id;
    double seconds, left_s;
    int rank;
    bool finished;
};

static void describe(struct overview_row *row, const struct record *record, double unix_s)
{
    const struct event *event = record_main_event(record);
    const struct event *stop = record_stopped_by(record);
    static const char *const deeds[] = {[ACTION_REQUEUE] = "requeued",
                                        [ACTION_HOLD] = "held",
                                        [ACTION_CANCEL] = "cancelled",
                                        [ACTION_SIGNAL] = "signalled"};

    TEXT_SET(row->state, status_is_stale(record, unix_s) ? "no news"
                         : row->rank == CONCERN_STOPPED  ? deeds[stop->action]
                                                         : outcome_names[record->outcome]);
    if (event && row->rank <= CONCERN_FINDING)
        TEXT_FORMAT(row->remark, event->onset_s > 0 ? "%s since %s" : "%s", event->kind,
                    DURATION(event->onset_s));
    else if (row->rank == CONCERN_FAILED && record->exit_status > 0)
        TEXT_FORMAT(row->remark, "exit status %lld", (long long)record->exit_status);
    else if (event)
        TEXT_FORMAT(row->remark, "went on after a warning (%s)", event->kind);
    else if (record->outcome == OUTCOME_RUNNING && !text_equal(record->verdict.state, "ok"))
        TEXT_SET(row->remark, record->verdict.state);
}

int overview_add(struct overview *overview, const struct record *record, double unix_s)
{
    const struct verdict_summary *verdict = &record->verdict;
    enum concern concern = record_concern(record, unix_s);
    const char *task = strchr(record->job, '_');

    if (!ARRAY_GROW(overview->rows, overview->count))
        return -ENOMEM;
    struct overview_row *row = &overview->rows[overview->count++];

    *row = (struct overview_row){.id = hash_text(HASH_START, record->id),
                                 .task = task ? strtoll(task + 1, NULL, 10) : 0,
                                 .restart = record->restart,
                                 .step_id = record->step_id,
                                 .seconds = status_elapsed_s(record, unix_s),
                                 .rank = concern == CONCERN_NONE ? RANK_USUAL : (int)concern,
                                 .finished = record->outcome == OUTCOME_FINISHED};
    row->left_s = record->outcome != OUTCOME_RUNNING
                      ? NAN
                      : (isfinite(verdict->end_s) ? verdict->end_s : verdict->expected_s) - row->seconds;
    TEXT_SET(row->job, record->job);
    TEXT_SET(row->node, record->node);
    if (isfinite(record->position.step))
        TEXT_FORMAT(row->step, isfinite(record->position.total) ? "%s %.15g/%.15g" : "%s %.15g",
                    counter_words(record->position.counter).text, record->position.step,
                    record->position.total);
    describe(row, record, unix_s);
    overview->is_array |= row->task != overview->rows[0].task;
    return 0;
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_task(const void *first, const void *second)
{
    const struct overview_row *a = first;
    const struct overview_row *b = second;

    return a->task != b->task         ? compare(a->task, b->task)
           : a->restart != b->restart ? compare(a->restart, b->restart)
                                      : compare(a->step_id, b->step_id);
}

static int by_rank(const void *first, const void *second)
{
    const struct overview_row *a = first;
    const struct overview_row *b = second;

    return a->rank != b->rank ? a->rank - b->rank : by_task(a, b);
}

static void mark_long_tasks(struct overview *overview)
{
    AUTO_FREE double *times = calloc(overview->count, sizeof(*times));
    size_t count = 0;

    for (size_t i = 0; times && i < overview->count; i++)
        if (overview->rows[i].finished)
            times[count++] = overview->rows[i].seconds;
    double usual_s = count < FINISHED_TO_COMPARE ? NAN : quantile(times, count, 0.5);

    for (struct overview_row *row = overview->rows; row < overview->rows + overview->count; row++)
        if (row->rank == RANK_USUAL && row->seconds > odd_ratio * usual_s &&
            row->seconds > usual_s + odd_excess_s) {
            row->rank = RANK_LONG;
            TEXT_FORMAT(row->remark, "a finished task usually takes %s", DURATION(usual_s));
        }
}

/* A task's attempts stay together, at the rank of its worst. */
static void rank_tasks(struct overview *overview)
{
    struct overview_row *end = overview->rows + overview->count;
    long long tasks = 0;
    long long odd = 0;
    long long finished = 0;

    mark_long_tasks(overview);
    qsort(overview->rows, overview->count, sizeof(*overview->rows), by_task);
    for (struct overview_row *first = overview->rows, *next = first; first < end; first = next) {
        int rank = RANK_USUAL;

        for (; next < end && next->task == first->task; next++)
            rank = next->rank < rank ? next->rank : rank;
        for (struct overview_row *row = first; row < next; row++)
            row->rank = rank;
        tasks++;
        odd += rank != RANK_USUAL;
        finished += next[-1].finished;
    }
    qsort(overview->rows, overview->count, sizeof(*overview->rows), by_rank);
    TEXT_FORMAT(overview->headline, "Of the %lld tasks that have started, %lld %s finished.", tasks, finished,
                finished == 1 ? "has" : "have");
    if (odd)
        TEXT_APPEND(overview->headline, " %lld task%s a look, and %s listed first.", odd,
                    odd == 1 ? " needs" : "s need", odd == 1 ? "is" : "are");
    else
        TEXT_APPEND(overview->headline, " No task stands out.");
}

void overview_finish(struct overview *overview, size_t rows_max)
{
    struct table *table = &overview->table;
    bool reruns = false;

    if (overview->is_array)
        rank_tasks(overview);
    else if (overview->count)
        TEXT_FORMAT(overview->headline, "The job has had %zu runs. The state of the last one is: %s.",
                    overview->count, overview->rows[overview->count - 1].state);
    if (overview->count > rows_max)
        TEXT_APPEND(overview->headline, " The table has only the first %zu runs.", rows_max);
    for (size_t i = 0; i < overview->count; i++)
        reruns |= overview->rows[i].restart > 0;
    for (size_t i = 0; i < overview->count && i < rows_max; i++) {
        const struct overview_row *row = &overview->rows[i];

        table_add(table, "Job", row->job);
        table_add_number(table, ">Attempt", "%.0f", reruns ? (double)row->restart + 1 : NAN);
        table_add_number(table, ">Job step", "%.0f", row->step_id == NO_STEP ? NAN : (double)row->step_id);
        table_add(table, "State", row->state);
        table_add(table, "Remark", row->remark);
        table_add(table, ">Time", DURATION(row->seconds));
        table_add(table, ">Left", row->left_s > 0 ? DURATION(row->left_s) : "");
        table_add(table, "Progress", row->step);
        table_add(table, "Node", row->node);
    }
}

int overview_find_odd(const struct overview *overview, const struct record *record, size_t max)
{
    uint64_t id = hash_text(HASH_START, record->id);

    for (size_t i = 0; i < overview->count && i < max; i++)
        if (overview->rows[i].id == id && overview->rows[i].rank != RANK_USUAL)
            return (int)i;
    return -ENOENT;
}

void overview_free(struct overview *overview)
{
    free(overview->rows);
    table_free(&overview->table);
}
