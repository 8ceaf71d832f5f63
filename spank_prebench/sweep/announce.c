/* sweep_announce: what a sweep says before it spends anything. */
#include <math.h>

#include "common/duration.h"
#include "common/text.h"
#include "spank_prebench/advice/label.h"
#include "spank_prebench/sweep/sweep.h"

static void line_up(const struct plan *plan, struct journal *journal)
{
    for (size_t i = 0; i < journal->count; i++) {
        struct entry *entry = &journal->trials[i];

        entry->told_s = clock_steady_s();
        if (entry->fate >= FATE_REFUSED || (entry->fate == FATE_TIMED_OUT && plan->limit_s > entry->limit_s))
            entry->fate = FATE_WAITING;
    }
}

static void warn_if_unused(FILE *log, const struct wordlist *list, bool named, const char *variable)
{
    if (list->count && !named)
        fprintf(log, "The script does not mention $%s, by which it is told what to run.\n", variable);
}

void sweep_announce(struct sweep *sweep)
{
    const struct plan *plan = sweep->plan;
    struct journal *journal = sweep->journal;
    double spent = journal_spent_node_s(journal);
    double worst = 0;
    size_t left = 0;

    line_up(plan, journal);
    for (size_t i = 0; i < plan->trials; i++)
        if (journal->trials[i].fate < FATE_ENDED) {
            left++;
            worst += plan_worst_node_s(plan, i);
        }
    fprintf(sweep->log, "Sweep of %s: %zu variant%s, %lld trial%s of each, %lld at a time, in %s/\n",
            plan->workload, plan->variants, text_plural((int64_t)plan->variants),
            (long long)plan->wish.repeats, text_plural(plan->wish.repeats), (long long)plan->wish.parallel,
            plan->folder);
    for (size_t i = 0; i < plan->variants; i++)
        fprintf(sweep->log, "  %s\n", journal->trials[i].variant);
    warn_if_unused(sweep->log, &plan->lists[BY_BUILD], plan->script.names_build, "PREBENCH_BUILD");
    warn_if_unused(sweep->log, &plan->lists[BY_IMAGE], plan->script.names_image, "PREBENCH_IMAGE");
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
    fflush(sweep->log);
}
