#include "cli/sweep/sweep.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/slurm/client.h"

/* The controller is asked less and less often while nothing changes. */
static const double pause_min_s = 0.3;
static const double pause_max_s = 30;
static const double progress_every_s = 60;

static void log_trial(const struct sweep *sweep, size_t trial, const char *what, const char *detail)
{
    struct trial_entry *entry = &sweep->journal->trials[trial];

    fprintf(sweep->log, "[%zu/%zu] %s: ", trial + 1, sweep->journal->count, entry->variant);
    if (entry->job_id)
        fprintf(sweep->log, "job %lld ", (long long)entry->job_id);
    fprintf(sweep->log, "%s%s%s\n", what, detail[0] ? " " : "", detail);
    fflush(sweep->log);
    entry->reported_s = clock_steady_s();
}

/* With a NULL remark it keeps the one it has. */
static void settle(const struct sweep *sweep, size_t trial, enum trial_result result, const char *remark)
{
    struct trial_entry *entry = &sweep->journal->trials[trial];

    entry->result = result;
    if (remark)
        TEXT_SET(entry->remark, remark);
    if (result == TRIAL_FAILED)
        TEXT_APPEND(entry->remark, "; see %s/trial-%zu.out", sweep->plan->folder, trial + 1);
    log_trial(sweep, trial, trial_result_words(result).text, entry->remark);
}

enum { TAG_SIZE = 64 };

/* Ends sbatch's arguments: the job's tag, FOLDER/trial-NUMBER.out for its output, and what it runs. */
static void add_job(struct wordlist *arguments, const char *tag, const char *folder, size_t number,
                    const char *script, char *const *command)
{
    char pattern[2 * PATH_MAX] = "";

    for (; *folder; folder++)
        TEXT_APPEND(pattern, *folder == '%' ? "%%%c" : "%c", *folder);
    wordlist_add(arguments, "--output=%s/trial-%zu.out", pattern, number);
    wordlist_add(arguments, "--error=%s/trial-%zu.out", pattern, number);
    wordlist_add(arguments, "--comment=%s", tag);
    wordlist_add(arguments, "--parsable");
    wordlist_add(arguments, "%s", script);
    while (*++command)
        wordlist_add(arguments, "%s", *command);
}

static void tag_of(const struct journal *journal, size_t trial, char tag[TAG_SIZE])
{
    text_format(tag, TAG_SIZE, "prebench-sweep-%zu-%lld-%s", trial + 1,
                (long long)journal->trials[trial].attempts, journal->id);
}

static void charge(const struct sweep *sweep, size_t trial, double used_s)
{
    sweep->journal->trials[trial].spent_node_s += (double)plan_nodes(sweep->plan, trial) * used_s;
}

/* By the time that a sweep resumes, its job's id may be another's. */
static const struct slurm_job *job_of(const struct journal *journal, size_t trial,
                                      const struct slurm_jobs *jobs)
{
    const struct trial_entry *entry = &journal->trials[trial];
    char tag[TAG_SIZE];

    tag_of(journal, trial, tag);
    for (size_t i = 0; i < jobs->count; i++)
        if ((entry->own && jobs->job[i].id == entry->job_id) || strstr(jobs->job[i].comment, tag))
            return &jobs->job[i];
    return NULL;
}

static void follow(const struct sweep *sweep, size_t trial, const struct slurm_job *job)
{
    struct trial_entry *entry = &sweep->journal->trials[trial];
    char text[160];

    entry->job_id = job->id;
    entry->own = true;
    entry->used_s = fmax(job->used_s, 0);
    TEXT_SET(entry->slurm_state, job->state);
    if (entry->result == TRIAL_SUBMITTING)
        settle(sweep, trial, TRIAL_QUEUED, "");
    if (slurm_has_ended(job)) {
        charge(sweep, trial, entry->used_s);
        entry->result = TRIAL_ENDED;
        entry->reported_s = clock_steady_s();
    } else if (slurm_will_not_start(job, plan_nodes(sweep->plan, trial)) &&
               slurm_cancel(job->id, &(struct error){""}) == 0) {
        TEXT_FORMAT(text, "by Slurm: %s", job->reason);
        settle(sweep, trial, TRIAL_REFUSED, text);
    } else if (entry->result == TRIAL_QUEUED && text_equal(job->state, "RUNNING")) {
        settle(sweep, trial, TRIAL_RUNNING, "");
    } else if (clock_steady_s() - entry->reported_s >= fmax(progress_every_s, entry->used_s / 4)) {
        char position[96];

        result_peek(sweep->store, sweep->plan, entry, position, sizeof(position));
        if (entry->result == TRIAL_QUEUED)
            TEXT_FORMAT(text, "(%s)", job->reason);
        else
            TEXT_FORMAT(text, "for %s%s%s", DURATION(entry->used_s), position[0] ? ", past " : "", position);
        log_trial(sweep, trial, trial_result_words(entry->result).text, text);
    }
}

/* Brings the trials that Slurm has up to date. */
static int take_poll(const struct sweep *sweep, struct error *error)
{
    struct journal *journal = sweep->journal;
    char ids[TRIALS_MAX * 24] = "";
    struct slurm_jobs jobs;

    if (!journal_count(journal, TRIAL_SUBMITTING, TRIAL_RUNNING))
        return 0;
    for (size_t i = 0; i < journal->count; i++)
        if (entry_is_in_slurm(&journal->trials[i]))
            TEXT_APPEND(ids, "%s%lld", ids[0] ? "," : "", (long long)journal->trials[i].job_id);
    int r = slurm_list(journal_count(journal, TRIAL_SUBMITTING, TRIAL_SUBMITTING) ? NULL : ids, &jobs, error);

    for (size_t i = 0; i < journal->count && r == 0; i++) {
        struct trial_entry *entry = &journal->trials[i];
        const struct slurm_job *job = job_of(journal, i, &jobs);

        if (!entry_is_in_slurm(entry))
            continue;
        if (job) {
            follow(sweep, i, job);
        } else if (entry->result == TRIAL_SUBMITTING) {
            entry->result = TRIAL_WAITING;
        } else {
            /* Slurm has forgotten it, so its record must tell what it cost. */
            entry->slurm_state[0] = '\0';
            entry->result = TRIAL_ENDED;
            entry->reported_s = clock_steady_s();
        }
    }
    free(jobs.job);
    return r;
}

static int collect(const struct sweep *sweep, size_t trial, struct error *error)
{
    struct trial_entry *entry = &sweep->journal->trials[trial];
    bool completed = text_equal(entry->slurm_state, "COMPLETED");
    enum trial_result result = TRIAL_LOST;
    int r = result_collect(sweep->store, sweep->plan, sweep->journal, trial, &result, error);

    if (r == -ENOENT) {
        /* Slurm counts whole seconds, and a trial can be cut short within its first. */
        bool never_ran = text_equal(entry->slurm_state, "CANCELLED") && entry->used_s <= 0 &&
                         !sweep->plan->request.stop_after;

        if (!never_ran && clock_steady_s() - entry->reported_s < sweep->record_wait_s)
            return 0;
        TEXT_FORMAT(entry->remark, "with no record; Slurm says %s",
                    entry->slurm_state[0] ? entry->slurm_state : "nothing of it");
    } else if (r < 0) {
        return r;
    }
    if (!entry->slurm_state[0])
        charge(sweep, trial, r == 0 ? entry->total_s : entry->limit_s);
    settle(sweep, trial, result, NULL);
    /* The next trials would be spent for nothing too. */
    if (r < 0 && completed)
        return fail(error, r,
                    "job %lld left no record in the store: prebench-watchdogd must run on its node, and this "
                    "machine must share the store with it",
                    (long long)entry->job_id);
    return 0;
}

static int submit(const struct sweep *sweep, size_t trial, struct error *error)
{
    const struct plan *plan = sweep->plan;
    struct trial_entry *entry = &sweep->journal->trials[trial];
    CLEANUP(wordlist_free) struct wordlist argv = {0};
    AUTO_FREE char *folder = realpath(plan->folder, NULL);
    char script[PATH_MAX];
    char tag[TAG_SIZE];
    struct error refusal;

    if (!folder)
        return fail_errno(error, "cannot find %s", plan->folder);
    if (script_save(&plan->script, plan->request.command[0], folder, script, error) < 0)
        return -EIO;
    entry->result = TRIAL_SUBMITTING;
    entry->attempts++;
    entry->job_id = 0;
    entry->own = true;
    entry->limit_s = plan->limit_s;
    tag_of(sweep->journal, trial, tag);
    plan_add_options(plan, trial, &argv);
    add_job(&argv, tag, folder, trial + 1, script, plan->request.command);
    int r = journal_save(sweep->journal, error);

    if (r == 0 && (r = slurm_submit(&argv, &entry->job_id, error)) == 0)
        settle(sweep, trial, TRIAL_QUEUED, "");
    if (r != -EPERM)
        return r;
    /* The controller may have taken the job, and then failed to answer. */
    TEXT_FORMAT(refusal.text, "by Slurm: %s", error->text);
    if (take_poll(sweep, error) < 0)
        return fail(error, -EIO, "cannot submit a trial: %s", error->text);
    if (entry->result != TRIAL_WAITING)
        return 0;
    if (!slurm_refusal_passes(refusal.text, journal_count(sweep->journal, TRIAL_QUEUED, TRIAL_RUNNING))) {
        settle(sweep, trial, TRIAL_REFUSED, refusal.text);
        return 0;
    }
    entry->attempts--;
    if (!text_equal(entry->remark, refusal.text))
        log_trial(sweep, trial, "waits for a free slot, since it was refused", refusal.text);
    TEXT_SET(entry->remark, refusal.text);
    return 0;
}

static bool is_pointless(const struct sweep *sweep, size_t trial)
{
    for (size_t i = trial % sweep->plan->variants; i < trial; i += sweep->plan->variants) {
        const struct trial_entry *earlier = &sweep->journal->trials[i];

        if (earlier->result == TRIAL_CANNOT_RUN || earlier->result == TRIAL_REFUSED ||
            earlier->result == TRIAL_TIMED_OUT)
            return true;
    }
    return false;
}

/* What is spent, and what the trials under way can still spend. */
static double committed_node_s(const struct sweep *sweep)
{
    double sum = journal_spent_node_s(sweep->journal);

    for (size_t i = 0; i < sweep->journal->count; i++) {
        const struct trial_entry *entry = &sweep->journal->trials[i];

        if (entry_is_in_slurm(entry) || (entry->result == TRIAL_ENDED && !entry->slurm_state[0]))
            sum += (double)plan_nodes(sweep->plan, i) * (entry->limit_s + OVERTIME_S);
    }
    return sum;
}

/* One at a time, so that a signal is seen in between. Returns 1 if it dealt with a trial. */
static int start_next(const struct sweep *sweep, struct error *error)
{
    const struct plan *plan = sweep->plan;
    size_t busy = journal_count(sweep->journal, TRIAL_SUBMITTING, TRIAL_ENDED);
    size_t trial = 0;
    int r = 0;

    while (trial < plan->trials && sweep->journal->trials[trial].result != TRIAL_WAITING)
        trial++;
    if (trial == plan->trials || busy >= (size_t)plan->request.parallel)
        return 0;
    sweep->journal->trials[trial].job_id = 0;
    if (is_pointless(sweep, trial))
        settle(sweep, trial, TRIAL_SKIPPED, "(a repeat of a trial that gave no time)");
    else if (committed_node_s(sweep) + plan_worst_node_s(plan, trial) <= plan->budget_node_s)
        r = submit(sweep, trial, error);
    else if (!busy)
        settle(sweep, trial, TRIAL_SKIPPED, "(it could overrun the budget)");
    else
        return 0;
    return r < 0 ? r : 1;
}

int sweep_cancel(struct sweep *sweep, struct error *error)
{
    struct journal *journal = sweep->journal;
    int failed = 0;

    /* For the id of a trial whose sbatch was interrupted, and for what each has cost. */
    take_poll(sweep, error);
    for (size_t i = 0; i < journal->count; i++) {
        struct trial_entry *entry = &journal->trials[i];

        if (!entry_is_in_slurm(entry))
            continue;
        if (!entry->job_id || !entry->own || slurm_cancel(entry->job_id, error) < 0) {
            failed = fail(error, -EIO, "cannot cancel trial %zu, which may run on: %s", i + 1, error->text);
            continue;
        }
        charge(sweep, i, entry->used_s);
        entry->result = TRIAL_WAITING;
        log_trial(sweep, i, "cancelled", "");
    }
    return failed ? failed : journal_save(journal, error);
}

/* Returns 1 if anything changed. */
static int advance(const struct sweep *sweep, bool asks, bool *silent, struct error *error)
{
    struct journal *journal = sweep->journal;
    enum trial_result before[TRIALS_MAX];
    size_t count = journal->count;
    bool changed = false;

    for (size_t i = 0; i < count; i++)
        before[i] = journal->trials[i].result;
    int r = asks ? take_poll(sweep, error) : 0;

    if (r == -ENOENT)
        return r;
    if (r < 0 && !*silent)
        fprintf(sweep->log, "Waiting for Slurm: %s\n", error->text);
    *silent = r < 0;
    r = 0;
    for (size_t i = 0; i < count && r == 0; i++)
        r = journal->trials[i].result == TRIAL_ENDED ? collect(sweep, i, error) : 0;
    if (r == 0 && !*silent)
        r = start_next(sweep, error);
    for (size_t i = 0; i < count; i++)
        changed |= before[i] != journal->trials[i].result;
    int saved = changed ? journal_save(journal, r < 0 ? NULL : error) : 0;

    return r < 0 ? r : saved < 0 ? saved : changed;
}

static bool is_done(const struct sweep *sweep)
{
    for (size_t i = 0; i < sweep->plan->trials; i++)
        if (sweep->journal->trials[i].result == TRIAL_WAITING)
            return false;
    return !journal_count(sweep->journal, TRIAL_SUBMITTING, TRIAL_ENDED);
}

int sweep_run(struct sweep *sweep, struct error *error)
{
    double changed_s = clock_steady_s();
    double pause_s = pause_min_s;
    bool silent = false;
    sigset_t ends;
    sigset_t before;
    int r = 0;

    /* Ctrl-C also ends the reader of a pipe, and the trials must still be cancelled. */
    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&ends);
    sigaddset(&ends, SIGINT);
    sigaddset(&ends, SIGTERM);
    sigprocmask(SIG_BLOCK, &ends, &before);
    while (r >= 0 && !is_done(sweep)) {
        r = advance(sweep, pause_s > 0, &silent, error);
        changed_s = r > 0 ? clock_steady_s() : changed_s;
        pause_s = r ? 0 : fmin(pause_max_s, fmax(pause_min_s, (clock_steady_s() - changed_s) / 10));
        struct timespec pause = {(time_t)pause_s, (long)(1e9 * fmod(pause_s, 1))};

        if (sigtimedwait(&ends, NULL, &pause) > 0)
            r = sweep_cancel(sweep, error) < 0 ? -EIO : fail(error, -EINTR, "interrupted");
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    for (size_t i = 0; r < 0 && i < sweep->journal->count; i++)
        if (entry_is_in_slurm(&sweep->journal->trials[i]) && sweep->journal->trials[i].job_id)
            log_trial(sweep, i, "is left to run on", "");
    return r < 0 ? r : 0;
}
