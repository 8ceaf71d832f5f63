#include "watchdogd/daemon/profile_capture.h"

#include <math.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/prefix.h"
#include "common/base/text.h"
#include "common/model/event_text.h"
#include "watchdogd/daemon/exchange.h"
#include "watchdogd/daemon/follower.h"
#include "watchdogd/daemon/profiler_client.h"
#include "watchdogd/loop/log.h"
#include "watchdogd/report/profile_store.h"
#include "watchdogd/stacks/diagnosis.h"

enum { FOR_WARNINGS_MOST = 4, FOR_ACTIONS_MOST = 8, STEADY_STARTS_MOST = 3, POLLS_BEFORE_HISTORY = 60 };
/* What other nodes, and then the diagnosis, may take beyond the sampling itself. */
static const double gather_s = 8, explain_s = 10;
static const double history_every_s = 3600;

static bool is_under_way(const struct inquiry *inquiry)
{
    return inquiry->brief || inquiry->gathering || inquiry->explaining;
}

static double length_s(const struct job *job)
{
    return fmin(fmax(5 * job->settings.poll_s, 1), 5);
}

/* So long before an action its profile begins, if the grace allows, so that it delays nothing. */
static double lead_s(const struct job *job)
{
    return length_s(job) + gather_s + job->settings.poll_s;
}

static bool is_fresh(const struct job *job)
{
    const struct inquiry *inquiry = &job->inquiry;

    return inquiry->ended_s > 0 && !inquiry->outdated &&
           clock_steady_s() - inquiry->ended_s < 2 * lead_s(job);
}

/* Whether it may be sampled without its user asking. */
static bool is_allowed(const struct job *job)
{
    return job->settings.profiling != PROFILING_OFF && job->manager->policy.profile.sampler != SAMPLER_OFF &&
           !restraint_is_off(job);
}

/* It may free the job. */
static void go_on(struct job *job)
{
    void (*next)(struct job *) = job->inquiry.when_over;

    if (!next || is_under_way(&job->inquiry) || job->inquiry.steady)
        return;
    job->inquiry.when_over = NULL;
    next(job);
}

static void on_stored(void *job, struct child_result *result)
{
    go_on(job);
}

static void run_errand(struct job *job, double time, child_done *done)
{
    struct inquiry *inquiry = &job->inquiry;
    json_t *request =
        json_pack("{s:o, s:f, s:o, s:o*}", "record", record_encode(&job->record), "time", time, "failure",
                  json_from_text(inquiry->failure.text), "history", inquiry->history);

    inquiry->history = NULL;
    inquiry->events_shown = job->record.event_count;
    manager_errand(job->manager, &job->identity, "explain", request, explain_s, &inquiry->explaining, done,
                   job);
}

static void tell(struct job *job)
{
    const struct diagnosis *diagnosis = &job->record.diagnosis;
    char line[DIAGNOSIS_SIZE + PAGE_PATH_SIZE + 96];

    TEXT_FORMAT(line, OWN_LINE_PREFIX "diagnosis: job %s: %s.%s%s", job->record.job, diagnosis->text,
                diagnosis->report[0] ? " Report: " : "", diagnosis->report);
    if (job->state.claim.errors[0])
        json_array_append_new(job->say, json_from_text(line));
}

static void on_explained(void *context, struct child_result *result)
{
    struct job *job = context;
    struct inquiry *inquiry = &job->inquiry;
    struct diagnosis *diagnosis = &job->record.diagnosis;
    AUTO_JSON json_t *reply = errand_reply(result);
    struct diagnosis found = {0};

    fields_decode(diagnosis_fields, json_object_get(reply, "diagnosis"), &found, NULL);
    if (!found.cause[0]) {
        diagnose_nothing(result->error.text, &found);
        TEXT_SET(found.report, diagnosis->report);
    }
    bool news = !text_equal(found.text, diagnosis->text);

    found.seconds = job->record.total_s;
    found.request = fmax(inquiry->serving, diagnosis->request);
    *diagnosis = found;
    inquiry->ended_s = clock_steady_s();
    if (news && !inquiry->asked)
        tell(job);
    if (job->state.phase == PHASE_WATCHING && !job->state.ended) {
        job->next_status_s = job->next_sync_s = 0;
        follower_ask(job);
    }
    go_on(job);
}

static void explain_when_complete(struct job *job)
{
    if (is_under_way(&job->inquiry))
        return;
    timer_stop(&job->inquiry.deadline);
    run_errand(job, job->inquiry.time, on_explained);
}

static void on_sampled(void *context, const char *failure)
{
    struct job *job = context;

    TEXT_SET(job->inquiry.failure.text, failure);
    explain_when_complete(job);
}

static void on_gathered(void *context, struct child_result *result)
{
    struct job *job = context;

    if (result->code < 0)
        log_write(LOG_NOTICE, "job %s: not all of its nodes were profiled: %s", job->record.job,
                  result->error.text);
    explain_when_complete(job);
}

/* Makes do with what there is. */
static void cut_short(void *context)
{
    struct job *job = context;
    bool gathered = job->inquiry.gathering != NULL;

    session_stop(job->inquiry.brief);
    child_cancel(&job->inquiry.gathering);
    if (gathered)
        explain_when_complete(job);
}

static void make_order(const struct job *job, enum occasion occasion, double seconds, struct order *order)
{
    const struct job_state *state = &job->state;

    *order = (struct order){
        .wish = {occasion, state->start.job_id, job->record.step_id,
                 .time = round(clock_unix_s() * 1000) / 1000, .seconds = seconds},
        .alone = job->record.configuration.nodes == 1,
        .finds_steps = state->roots_lost,
        .root_count = state->root_count,
    };
    shelf_key(&job->record, order->wish.run);
    TEXT_SET(order->wish.job, job->record.job);
    TEXT_SET(order->wish.account, state->facts.account);
    TEXT_FORMAT(order->cgroups, "%s", state->start.cgroups);
    memcpy(order->roots, state->roots, sizeof(order->roots));
}

/* A task on each other node asks the daemon there. Being a step of the job, it also finds processes that came
 * by ssh and were adopted into the job's cgroup. */
static void gather(struct job *job, const struct sampling_wish *wish)
{
    AUTO_JSON json_t *object = fields_encode(sampling_wish_fields, wish);
    AUTO_FREE char *text = json_dumps(object, JSON_COMPACT);
    long long others = job->state.facts.nodes - 1;
    char program[PATH_MAX] = PROFILER_FILE;
    char words[5][SUBJECT_NAME_SIZE + 32];

    prefix_path(PROFILER_FILE, program, sizeof(program));
    TEXT_FORMAT(words[0], "--jobid=%lld", (long long)job->record.job_id);
    TEXT_FORMAT(words[1], "--nodes=%lld", others);
    TEXT_FORMAT(words[2], "--ntasks=%lld", others);
    TEXT_FORMAT(words[3], "--exclude=%s", job->manager->node);
    /* So marked, the step is neither calibrated nor watched by itself. */
    TEXT_FORMAT(words[4], BATCH_VARIABLE "=%lld", (long long)job->record.job_id);
    struct child_spec spec = {
        .argv = (const char *[]){"srun", words[0], words[1], words[2], words[3], "--overlap",
                                 "--ntasks-per-node=1", "--mpi=none", "--cpu-bind=none", "--chdir=/",
                                 "--job-name=prebench", "--quiet", program, "ask",
                                 job->manager->policy.runtime_dir, text, NULL},
        .identity = &job->identity,
        .variable = words[4],
    };

    child_start(job->manager->event, &spec, &job->inquiry.gathering, on_gathered, job);
}

static void begin(struct job *job, enum occasion occasion, double seconds, bool everywhere)
{
    struct inquiry *inquiry = &job->inquiry;
    struct order order;

    make_order(job, occasion, seconds, &order);
    inquiry->time = order.wish.time;
    inquiry->whole = everywhere || order.alone;
    inquiry->asked = occasion == OCCASION_REQUEST;
    inquiry->ended_s = 0;
    inquiry->outdated = job->record.outlook.level == LEVEL_NONE;
    inquiry->failure.text[0] = '\0';
    inquiry->wants_history = true;
    follower_ask(job);
    if (job->settings.profiling == PROFILING_OFF && job->settings.origin[SETTING_PROFILE] == ORIGIN_POLICY)
        error_write(&inquiry->failure, 0, "the site's policy turns profiles off for this job");
    else if (session_start(job->manager, &order, &job->identity, &inquiry->brief, on_sampled, job,
                           &inquiry->failure) == 0 &&
             everywhere && !order.alone && !job->state.facts.heterogeneous)
        gather(job, &order.wish);
    timer_set(&inquiry->deadline, job->manager->event, seconds + gather_s, cut_short, job);
    explain_when_complete(job);
}

static void on_steady_ended(void *job, const char *failure)
{
    go_on(job);
}

static void keep_steady(struct job *job)
{
    struct inquiry *inquiry = &job->inquiry;
    struct order order;
    struct error error;

    if (job->settings.profiling != PROFILING_ALWAYS || !is_allowed(job)) {
        session_stop(inquiry->steady);
        inquiry->steady_starts = 0;
        return;
    }
    if (inquiry->steady || inquiry->steady_starts >= STEADY_STARTS_MOST)
        return;
    inquiry->steady_starts++;
    make_order(job, OCCASION_ALWAYS, 0, &order);
    if (session_start(job->manager, &order, &job->identity, &inquiry->steady, on_steady_ended, job, &error) <
        0)
        log_write(LOG_NOTICE, "job %s: it is not profiled: %s", job->record.job, error.text);
}

/* A history is stored the more rarely the longer the run, and the page follows the events. */
static void keep_up(struct job *job)
{
    struct inquiry *inquiry = &job->inquiry;
    double wait_s =
        fmin(fmax(inquiry->history_s, POLLS_BEFORE_HISTORY * job->settings.poll_s), history_every_s);

    inquiry->wants_history |= job->record.total_s >= inquiry->history_s + wait_s;
    if (inquiry->history ||
        (job->record.diagnosis.report[0] && inquiry->events_shown != job->record.event_count))
        run_errand(job, 0, on_stored);
}

bool inquiry_review(struct job *job)
{
    struct inquiry *inquiry = &job->inquiry;
    int64_t warnings = 0;

    inquiry->outdated |= job->record.outlook.level == LEVEL_NONE;
    if (job->state.ended || job->store_failed)
        return false;
    for (int kind = 0; kind < KIND_COUNT; kind++)
        warnings += job->incidents.of[kind].warnings;
    bool allowed = is_allowed(job) && !job->state.paused;
    /* A new daemon has seen none of the warnings, and the job may have got over them long ago. */
    bool warned = warnings > inquiry->warnings_seen && job->record.outlook.level != LEVEL_NONE;
    bool lacking =
        allowed && !(inquiry->whole && is_fresh(job)) &&
        incidents_due(&job->incidents, job->settings.grace_s - lead_s(job), job->record.total_s) >= 0;

    keep_steady(job);
    if (lacking && inquiry->asked && (inquiry->brief || inquiry->gathering))
        cut_short(job);
    if (is_under_way(inquiry))
        return lacking;
    if (lacking && inquiry->for_actions < FOR_ACTIONS_MOST) {
        inquiry->for_actions++;
        begin(job, OCCASION_INCIDENT, length_s(job), true);
    } else if (inquiry->request > 0 && inquiry->request != inquiry->serving &&
               inquiry->request != job->record.diagnosis.request) {
        inquiry->serving = inquiry->request;
        begin(job, OCCASION_REQUEST, fmin(fmax(inquiry->request_s, 0.1), SAMPLING_MOST_S), true);
    } else if (allowed && warned && !is_fresh(job) && inquiry->for_warnings < FOR_WARNINGS_MOST) {
        /* A job that may be healthy gets no extra step on its other nodes. */
        inquiry->for_warnings++;
        begin(job, OCCASION_INCIDENT, length_s(job), false);
    } else {
        keep_up(job);
    }
    inquiry->warnings_seen = warnings;
    return lacking && inquiry->deadline.source;
}

void inquiry_annotate(const struct job *job, struct event *event)
{
    if (event->level != LEVEL_ACT || !job->record.diagnosis.cause[0])
        return;
    if (is_fresh(job))
        TEXT_SET(event->diagnosis, job->record.diagnosis.text);
    TEXT_SET(event->report, job->record.diagnosis.report);
}

/* A run of moments has none worth a file. */
bool inquiry_wants_history(const struct job *job)
{
    return job->inquiry.wants_history || (job->state.ended && job->record.total_s >= job->settings.poll_s);
}

void inquiry_take_history(struct job *job, json_t *history)
{
    if (!history)
        return;
    json_decref(job->inquiry.history);
    job->inquiry.history = json_incref(history);
    job->inquiry.wants_history = false;
    job->inquiry.history_s = job->record.total_s;
}

bool inquiry_wind_down(struct job *job, void (*next)(struct job *job))
{
    struct inquiry *inquiry = &job->inquiry;

    session_stop(inquiry->steady);
    cut_short(job);
    inquiry->when_over = is_under_way(inquiry) || inquiry->steady ? next : NULL;
    return inquiry->when_over != NULL;
}

void inquiry_free(struct inquiry *inquiry)
{
    session_abandon(&inquiry->steady);
    session_abandon(&inquiry->brief);
    child_cancel(&inquiry->gathering);
    child_cancel(&inquiry->explaining);
    timer_stop(&inquiry->deadline);
    json_decref(inquiry->history);
}
