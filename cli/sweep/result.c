/* What a trial came to, from the record that its node's watchdog filed. */
#include <math.h>
#include <string.h>

#include "cli/advice/candidate.h"
#include "cli/sweep/sweep.h"
#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/model/extrapolation.h"
#include "common/store/workload.h"

struct trial_search {
    const char *workload;
    int64_t job_id;
    struct record *record;
    bool found;
};

static int on_record(void *context, const struct record *record)
{
    struct trial_search *search = context;

    if (record->job_id == search->job_id && record->step_id == NO_STEP &&
        text_equal(record->workload, search->workload)) {
        *search->record = *record;
        search->found = true;
    }
    return 0;
}

static int find(int store, enum store_area area, const struct plan *plan, const struct trial_entry *entry,
                struct record *record, struct error *error)
{
    struct trial_search search = {plan->workload, entry->job_id, record, false};
    char job[24];

    TEXT_FORMAT(job, "%lld", (long long)entry->job_id);
    int r = store_walk(store, area, job, &(struct record_visitor){on_record, NULL, &search}, error);

    return r < 0 ? r : search.found ? 0 : -ENOENT;
}

void result_peek(int store, const struct plan *plan, const struct trial_entry *entry, char *text, size_t size)
{
    struct record record;

    text[0] = '\0';
    if (find(store, AREA_RUNNING, plan, entry, &record, NULL) == 0)
        position_describe(&record.position, text, size);
}

/* A trial that hung until its time limit had a pace once, which would flatter it. */
static bool was_stepping(const struct record *record)
{
    const struct curve *curve = &record->curve;

    if (curve->count < 2 || record->verdict.level == LEVEL_ACT ||
        !isfinite(extrapolate(record, record->position.step)))
        return false;
    double last_s = curve->points[curve->count - 1].seconds;

    return record_work_s(record) - last_s <=
           fmax(2 * (last_s - curve->points[curve->count - 2].seconds), last_s / 4);
}

/* Slurm forgets a job some minutes after its end, and then its record must tell. */
static bool has_timed_out(const struct record *record, const struct trial_entry *entry)
{
    if (entry->slurm_state[0])
        return text_equal(entry->slurm_state, "TIMEOUT");
    return record->outcome != OUTCOME_FINISHED && record->total_s >= 0.9 * entry->limit_s;
}

static enum trial_result judge(const struct record *record, struct trial_entry *entry)
{
    const char *obstacle = run_cannot_run(record);
    char position[96];

    position_describe(&record->position, position, sizeof(position));
    if (record->outcome == OUTCOME_FINISHED) {
        TEXT_FORMAT(entry->remark, "in %s", DURATION(record->total_s));
        return TRIAL_FINISHED;
    }
    if (obstacle) {
        TEXT_FORMAT(entry->remark, "here: %s", obstacle);
        return TRIAL_CANNOT_RUN;
    }
    TEXT_FORMAT(entry->remark, "after %s%s%s", DURATION(record->total_s), position[0] ? ", at " : "",
                position);
    if (record->trial.cut_short)
        return TRIAL_CUT_SHORT;
    if (has_timed_out(record, entry)) {
        TEXT_APPEND(entry->remark, ", with no pace to extrapolate; a longer --time tries it again");
        return TRIAL_TIMED_OUT;
    }
    if (!entry->slurm_state[0] && record->outcome == OUTCOME_STOPPED)
        return TRIAL_LOST;
    if (text_index((const char *[]){"CANCELLED", "NODE_FAIL", "PREEMPTED", NULL}, entry->slurm_state) >= 0) {
        TEXT_APPEND(entry->remark, ": Slurm says %s", entry->slurm_state);
        return TRIAL_LOST;
    }
    TEXT_APPEND(entry->remark, " (%s, exit status %lld)", outcome_names[record->outcome],
                (long long)record->exit_status);
    return TRIAL_FAILED;
}

int result_collect(int store, const struct plan *plan, struct journal *journal, size_t trial,
                   enum trial_result *result, struct error *error)
{
    struct trial_entry *entry = &journal->trials[trial];
    const char *sharing = plan_value(plan, trial, BY_SHARING);
    struct record record;
    int r = find(store, AREA_ENDED, plan, entry, &record, error);

    if (r < 0)
        return r;
    bool timed_out = has_timed_out(&record, entry);

    /* A script can catch Slurm's signal and exit well, and its watchdog may not have seen why it ended. */
    if (record.outcome == OUTCOME_FINISHED && (timed_out || text_equal(entry->slurm_state, "CANCELLED"))) {
        record.outcome = OUTCOME_STOPPED;
        if ((r = workload_forget(store, record.workload, record.job, error)) < 0)
            return r;
    }
    record.trial.cut_short |= timed_out && was_stepping(&record);
    record.trial.total_steps = plan->request.total_steps;
    TEXT_SET(record.trial.sweep, journal->id);
    TEXT_SET(record.trial.options, plan->request.sbatch);
    if ((r = store_put_ended(store, &record, error)) < 0)
        return r;
    entry->total_s = record.total_s;
    *result = judge(&record, entry);
    if (*result <= TRIAL_CUT_SHORT && strlen(record.configuration.size) > strlen(journal->size))
        TEXT_SET(journal->size, record.configuration.size);
    if (sharing && record.booking.sharing && !text_equal(sharing, sharing_names[record.booking.sharing]))
        TEXT_APPEND(entry->remark, "; Slurm made it %s", sharing_names[record.booking.sharing]);
    return 0;
}
