/* prebench check --live: a hung job and a healthy job go through the whole installation. */
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <string.h>

#include "cli/check/check.h"
#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/slurm/client.h"
#include "watchdogd/verdict/verdict.h"

static const double stall_min_s = 5;
/* For a record to reach the store, and to show through the caches of NFS. */
static const double record_wait_s = 90;

struct test_job {
    bool hangs;
    const char *subject;
    char name[48]; /* no earlier job has had it */
    char output[64];
    int64_t id;
    struct slurm_job in_slurm;
    double ended_s; /* when Slurm was first seen to have ended it, or 0 */
    bool has_record, judged, passed;
    struct record record;
};

struct live_check {
    const struct invocation *invocation;
    double stall_s, poll_s;
    double start_by_s;
    struct test_job jobs[2];
};

/* The hung job also ends by itself, in case this command is killed. */
static int submit(const struct live_check *check, struct test_job *job, struct error *error)
{
    CLEANUP(wordlist_free) struct wordlist words = {0};
    const char *node = cli_flag(check->invocation, "node");
    double length_s = ceil(job->hangs ? 2 * check->stall_s + 12 * check->poll_s + 60 : 2 * check->stall_s);

    TEXT_FORMAT(job->name, "prebench-check-%s-%08" PRIx32, job->subject, (uint32_t)random_bits());
    TEXT_FORMAT(job->output, "%s.out", job->name);
    wordlist_split(
        &words,
        "--parsable --nodes=1 --ntasks=1 --no-requeue --prebench=on --prebench-action=flag "
        "--prebench-exclusive=off --prebench-bind=off --prebench-calibrate=off --prebench-profile=off",
        NULL);
    wordlist_add(&words, "--prebench-stall=%.0fs", check->stall_s);
    wordlist_add(&words, "--time=%.0f", ceil(length_s / 60) + 1);
    wordlist_add(&words, "--job-name=%s", job->name);
    wordlist_add(&words, "--output=%s", job->output);
    wordlist_add(&words, "--error=%s", job->output);
    if (node)
        wordlist_add(&words, "--nodelist=%s", node);
    if (job->hangs)
        wordlist_add(&words, "--wrap=echo step 1; sleep %.0f", length_s);
    else
        wordlist_add(&words, "--wrap=for i in $(seq %.0f); do echo step $i; sleep 1; done", length_s);
    return slurm_submit(&words, &job->id, error);
}

static int take_record(void *context, const struct record *record)
{
    struct test_job *job = context;

    if (text_equal(record->job_name, job->name)) {
        job->record = *record;
        job->has_record = true;
    }
    return 0;
}

static void read_record(const struct live_check *check, struct test_job *job)
{
    AUTO_CLOSE int folder = cli_open_store(check->invocation, false, NULL);
    char id[24];

    TEXT_FORMAT(id, "%lld", (long long)job->id);
    if (folder >= 0)
        store_walk(folder, AREA_BOTH, id, &(struct record_visitor){take_record, .context = job}, NULL);
}

static void read_state(struct test_job *job)
{
    struct slurm_jobs listed;
    char id[24];

    TEXT_FORMAT(id, "%lld", (long long)job->id);
    if (job->ended_s > 0 || slurm_list(id, &listed, NULL) < 0)
        return;
    job->in_slurm = listed.count ? listed.job[0] : (struct slurm_job){.state = "gone"};
    if (!listed.count || slurm_has_ended(&job->in_slurm))
        job->ended_s = clock_steady_s();
    free(listed.job);
}

/* The first thing that prebench has told the job, or "". */
static void read_message(const struct test_job *job, char *message, size_t size)
{
    char text[4096];

    file_read_start(job->output, text, sizeof(text));
    const char *line = strstr(text, "prebench: ");

    text_set_bytes(message, size, line ? line : "", line ? strcspn(line, "\n") : 0);
}

#define JUDGE(job, result, format, ...)                                                                      \
    ((job)->judged = true, (job)->passed = (result) == RESULT_OK,                                            \
     check_add((job)->subject, result, "job %lld " format, (long long)(job)->id, __VA_ARGS__))

/* The launch has events too, such as one for a shared node. */
static const struct event *find_finding(const struct record *record)
{
    for (size_t i = 0; i < record->event_count; i++)
        for (int kind = 0; kind < KIND_COUNT; kind++)
            if (text_equal(record->events[i].kind, kind_names[kind]))
                return &record->events[i];
    return NULL;
}

static void judge_record(const struct live_check *check, struct test_job *job)
{
    const struct record *record = &job->record;
    const struct event *finding = find_finding(record);
    bool ended = record->outcome != OUTCOME_RUNNING;

    if (job->hangs && finding && record->verdict.level == LEVEL_ACT)
        JUDGE(job, RESULT_OK, "on %s was caught: %s: %s", record->node, finding->kind, finding->reason);
    else if (job->hangs && record->verdict.stall_s > 2 * check->stall_s)
        JUDGE(job, RESULT_ERROR,
              "on %s has a stall limit of %s, not the %s that it asked for; run this check as a user for "
              "whom the policy does not lock `stall`",
              record->node, DURATION(record->verdict.stall_s), DURATION(check->stall_s));
    else if (job->hangs && ended)
        JUDGE(job, RESULT_ERROR, "on %s was not caught; see `prebench report %s`", record->node, record->job);
    else if (!job->hangs && finding)
        JUDGE(job, RESULT_ERROR, "on %s was wrongly taken for %s: %s", record->node, finding->kind,
              finding->reason);
    else if (ended && record->outcome != OUTCOME_FINISHED)
        JUDGE(job, RESULT_ERROR, "on %s was recorded as %s; see `prebench report %s`", record->node,
              outcome_names[record->outcome], record->job);
    else if (ended)
        JUDGE(job, RESULT_OK, "on %s was watched for %s and left alone", record->node,
              DURATION(record->total_s));
}

static void judge_ended(const struct live_check *check, struct test_job *job, const char *message)
{
    double since_s = clock_steady_s() - job->ended_s;

    if (!text_equal(job->in_slurm.state, "COMPLETED") && access(job->output, F_OK) < 0)
        JUDGE(job, RESULT_ERROR,
              "ended as %s without output; run this check in a folder that compute nodes can write to",
              job->in_slurm.state);
    else if (since_s > record_wait_s && message[0])
        JUDGE(job, RESULT_ERROR, "has no final record, and its output says: %s", message);
    else if (since_s > record_wait_s)
        JUDGE(job, RESULT_ERROR,
              "ended as %s, and its record has not reached %s; check that its node has the plugin, a daemon "
              "and this store",
              job->in_slurm.state, check->invocation->store);
}

static void follow(const struct live_check *check, struct test_job *job)
{
    const struct slurm_job *state = &job->in_slurm;
    char message[512];

    read_state(job);
    read_record(check, job);
    if (job->has_record)
        judge_record(check, job);
    if (job->judged)
        return;
    read_message(job, message, sizeof(message));
    if (strstr(message, "runs unwatched") || strstr(message, "runs without it"))
        JUDGE(job, RESULT_ERROR, "is not watched, and its output says: %s", message);
    else if (job->ended_s > 0)
        judge_ended(check, job, message);
    else if (slurm_will_not_start(state, 1) ||
             (!text_equal(state->state, "RUNNING") && !job->has_record &&
              !text_equal(state->state, "COMPLETING") && clock_steady_s() > check->start_by_s))
        JUDGE(job, RESULT_ERROR,
              "has not started (%s); choose a partition with SBATCH_PARTITION, or give a longer --wait",
              state->state[0] ? state->reason : "Slurm does not answer");
}

/* A caught job makes room at once, as the other may be waiting for its node. */
static void remove_job(struct test_job *job)
{
    struct error error;

    if (job->id && job->ended_s <= 0 && slurm_cancel(job->id, &error) < 0)
        check_add(job->subject, RESULT_ERROR, "cannot cancel job %lld: %s", (long long)job->id, error.text);
    job->id = 0;
}

/* Returns whether to go on. */
static bool follow_both(struct live_check *check)
{
    bool waiting = false;

    for (struct test_job *job = check->jobs; job < check->jobs + COUNT_OF(check->jobs); job++) {
        if (!job->judged)
            follow(check, job);
        if (job->judged && !job->passed)
            return false;
        if (job->judged)
            remove_job(job);
        waiting |= !job->judged;
    }
    return waiting;
}

static void run_jobs(struct live_check *check, const sigset_t *ends)
{
    const struct timespec pause = {(time_t)fmin(fmax(check->poll_s / 2, 1), 10), 0};
    struct error error;

    for (size_t i = 0; i < COUNT_OF(check->jobs); i++)
        if (submit(check, &check->jobs[i], &error) < 0) {
            check_add("live", RESULT_ERROR, "cannot submit a job: %s", error.text);
            return;
        }
    check_add("live", RESULT_OK, "submitted the hung job %lld and the healthy job %lld, which need about %s",
              (long long)check->jobs[0].id, (long long)check->jobs[1].id, DURATION(2 * check->stall_s));
    while (follow_both(check))
        if (sigtimedwait(ends, NULL, &pause) > 0) {
            check_add("live", RESULT_ERROR, "it was interrupted, and its jobs are cancelled");
            return;
        }
}

void check_live(const struct invocation *invocation, double wait_s)
{
    static struct live_check check = {.jobs = {{.hangs = true, .subject = "hung"}, {.subject = "healthy"}}};
    struct settings settings;
    struct error error;
    sigset_t ends;
    sigset_t before;
    AUTO_CLOSE int folder = cli_settings(invocation, &settings) < 0
                                ? fail_memory(&error)
                                : cli_open_store(invocation, true, &error);

    if (folder < 0) {
        check_add("live", RESULT_ERROR, "%s%s", error.text,
                  geteuid() ? "" : "; run this check as an ordinary user");
        return;
    }
    check.invocation = invocation;
    check.poll_s = settings.poll_s;
    check.stall_s = ceil(fmax(3 * settings.poll_s, stall_min_s));
    check.start_by_s = clock_steady_s() + wait_s;
    sigemptyset(&ends);
    sigaddset(&ends, SIGINT);
    sigaddset(&ends, SIGTERM);
    sigaddset(&ends, SIGHUP);
    sigprocmask(SIG_BLOCK, &ends, &before);
    run_jobs(&check, &ends);
    /* The output of a job that failed the check may say why. */
    for (struct test_job *job = check.jobs; job < check.jobs + COUNT_OF(check.jobs); job++) {
        remove_job(job);
        if (job->passed || !job->judged)
            unlink(job->output);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}
