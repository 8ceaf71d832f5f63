/* How far a sweep has got. It is saved in the sweep's folder before each step, so that a sweep can resume. */
#pragma once

#include "cli/sweep/plan.h"
#include "common/base/duration.h"

enum trial_result {
    TRIAL_WAITING,
    TRIAL_SUBMITTING, /* Slurm may have it, under its tag */
    TRIAL_QUEUED,
    TRIAL_RUNNING,
    TRIAL_ENDED, /* its record has not been seen yet */
    /* The rest are results. */
    TRIAL_FINISHED,
    TRIAL_CUT_SHORT,
    TRIAL_CANNOT_RUN,
    TRIAL_FAILED,
    TRIAL_TIMED_OUT, /* with no pace to go by */
    /* These are tried again when the sweep resumes. */
    TRIAL_REFUSED,
    TRIAL_LOST,
    TRIAL_SKIPPED,
};
/* "cut short" */
struct short_text trial_result_words(enum trial_result result);

struct trial_entry {
    enum trial_result result;
    char variant[256];
    char remark[400];
    int64_t attempts;
    int64_t job_id;
    char slurm_state[24];
    double limit_s;
    double used_s;       /* by Slurm's clock */
    double spent_node_s; /* on attempts that have ended */
    double total_s;      /* as recorded, or NAN */

    /* Not saved. */
    double reported_s; /* on the steady clock: when its result changed or its progress was shown */
    bool own;          /* this process has submitted the job, or seen its tag */
};

struct journal {
    char id[24];
    char workload[WORKLOAD_SIZE];
    char size[SIZE_TEXT]; /* of the problem, as its trials stated it */
    size_t count;         /* may be more than the plan's, if that has fewer repeats now */
    struct trial_entry trials[TRIALS_MAX];
    int folder, lock;
};

/* Reads what an earlier run of this plan left. Only with `create` is anything written, and the folder locked:
 * -EBUSY means that the sweep is running elsewhere. Call journal_close after a failure too. */
int journal_open(struct journal *journal, const struct plan *plan, bool create, struct error *error);
/* Forgets every trial. */
void journal_restart(struct journal *journal, const struct plan *plan);
int journal_save(const struct journal *journal, struct error *error);
json_t *journal_encode(const struct journal *journal);
void journal_close(struct journal *journal);

bool entry_is_in_slurm(const struct trial_entry *entry);
double journal_spent_node_s(const struct journal *journal);
size_t journal_count(const struct journal *journal, enum trial_result first, enum trial_result last);
