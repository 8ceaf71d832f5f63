/* sweep_preview: what a sweep says before it spends anything. */
#include <math.h>

#include "cli/advice/advice_text.h"
#include "cli/sweep/sweep.h"
#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/store/workload.h"

static void reset_retryable(const struct plan *plan, struct journal *journal)
{
    for (size_t i = 0; i < journal->count; i++) {
        struct trial_entry *entry = &journal->trials[i];

        entry->reported_s = clock_steady_s();
        if (entry->result >= TRIAL_REFUSED ||
            (entry->result == TRIAL_TIMED_OUT && plan->limit_s > entry->limit_s))
            entry->result = TRIAL_WAITING;
    }
}

static void warn_if_unused(FILE *log, const struct wordlist *list, bool named, const char *variable)
{
    if (list->count && !named)
        fprintf(log, "The script does not mention $%s, the variable that says what to run.\n", variable);
}

struct other_runs {
    const struct journal *journal;
    int64_t count;
};

static int count_other_run(void *context, const struct record *run)
{
    struct other_runs *others = context;
    const struct journal *journal = others->journal;
    bool ours = text_equal(run->trial.sweep, journal->id);

    /* A trial that ended while no sweep was running has not been marked yet. */
    for (size_t i = 0; i < journal->count; i++)
        ours |= run->job_id && run->job_id == journal->trials[i].job_id;
    others->count += !ours && (run->outcome == OUTCOME_FINISHED || run->trial.cut_short);
    return 0;
}

/* Every project has its job.sh, so a workload that is named after the script may well be another problem's.
 */
static void warn_of_other_runs(const struct sweep *sweep)
{
    struct other_runs others = {sweep->journal, 0};

    if (sweep->store >= 0)
        workload_walk(sweep->store, sweep->plan->workload,
                      &(struct record_visitor){count_other_run, NULL, &others}, NULL);
    if (others.count)
        fprintf(
            sweep->log,
            "The advice will also draw on %lld earlier run%s of the workload '%s'. For another input, give "
            "another --workload.\n",
            (long long)others.count, text_plural(others.count), sweep->plan->workload);
}

/* `--nodes 1 2 4` would otherwise pass unnoticed. */
static void show_arguments(FILE *log, char *const *command)
{
    char text[1024] = "";

    for (char *const *word = command + 1; *word; word++) {
        TEXT_APPEND(text, " ");
        wordlist_append_quoted(text, sizeof(text), *word);
    }
    TEXT_SET(text, text);
    if (text[0])
        fprintf(log, "The script gets the arguments:%s\n", text);
}

void sweep_preview(struct sweep *sweep)
{
    const struct plan *plan = sweep->plan;
    struct journal *journal = sweep->journal;
    double spent = journal_spent_node_s(journal);
    double worst = 0;
    size_t left = 0;

    reset_retryable(plan, journal);
    for (size_t i = 0; i < plan->trials; i++)
        if (journal->trials[i].result < TRIAL_ENDED) {
            left++;
            worst += plan_worst_node_s(plan, i);
        }
    fprintf(sweep->log, "Sweep of %s: %zu variant%s, %lld trial%s of each, %lld at a time, in %s/\n",
            plan->workload, plan->variants, text_plural((int64_t)plan->variants),
            (long long)plan->request.repeats, text_plural(plan->request.repeats),
            (long long)plan->request.parallel, plan->folder);
    for (size_t i = 0; i < plan->variants; i++)
        fprintf(sweep->log, "  %s\n", journal->trials[i].variant);
    show_arguments(sweep->log, plan->request.command);
    warn_if_unused(sweep->log, &plan->lists[BY_BUILD], plan->script.names_build, "PREBENCH_BUILD");
    warn_if_unused(sweep->log, &plan->lists[BY_IMAGE], plan->script.names_image, "PREBENCH_IMAGE");
    warn_if_unused(sweep->log, &plan->lists[BY_THREADS], plan->script.names_threads, "SLURM_CPUS_PER_TASK");
    if (journal->trials[0].attempts)
        fprintf(sweep->log, "Resuming: %zu done, %s node-hours spent. --fresh starts anew.\n",
                plan->trials - left, node_hours_text(spent).text);
    fprintf(sweep->log,
            "Budget: at most %s node-hours for %zu trial%s of up to %s, with a minute to end each.\n",
            node_hours_text(fmin(worst, fmax(plan->budget_node_s - spent, 0))).text, left,
            text_plural((int64_t)left), DURATION(plan->limit_s));
    if (spent + worst > plan->budget_node_s && left)
        fprintf(sweep->log,
                "At their limits they would take %s, so a trial that could overrun it is skipped.\n",
                node_hours_text(worst).text);
    warn_of_other_runs(sweep);
    fflush(sweep->log);
}
