#include "watchdogd/daemon/action_gate.h"

#include <inttypes.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/model/sync.h"
#include "watchdogd/daemon/job.h"
#include "watchdogd/loop/log.h"

static const double read_timeout_s = 30;
/* No longer than the plugin waits. */
static const double launch_deadline_s = 1;

static double period_s(const struct manager *manager)
{
    return POLLS_PER_SYNC * manager->poll_s;
}

static json_t *switch_request(const struct manager *manager)
{
    return json_pack("{s:o}", "switch", json_from_text(manager->policy.service_user));
}

static void take_switch(struct manager *manager, const json_t *reply)
{
    struct off_switch *state = &manager->gate.off_switch;
    bool was_off = state->off;
    struct error error;

    if (fields_decode(off_switch_fields, json_object_get(reply, "switch"), state, NULL) < 0)
        return;
    if (state->off != was_off)
        log_write(LOG_NOTICE, "prebench is switched %s for the whole cluster%s%s", state->off ? "off" : "on",
                  state->reason[0] ? ": " : "", state->reason);
    if (off_switch_save_copy(&manager->policy, manager->node, state, period_s(manager), &error) < 0)
        log_write(LOG_WARNING, "cannot tell the plugin of the off switch: %s", error.text);
}

/* Returns the helper's reply. */
static json_t *take_reply(struct manager *manager, struct child_result *result)
{
    struct action_gate *gate = &manager->gate;
    json_t *reply = helper_reply(result);

    take_switch(manager, reply);
    if (result->code < 0 && !gate->failing)
        log_write(LOG_WARNING, "the site's folder cannot be used, so the brake holds: %s",
                  result->error.text);
    /* Jobs that an outage stalled take a while to move again, and other nodes to leave their marks. */
    if (result->code == 0 && gate->failing)
        gate->unsettled_s = clock_steady_s() + 2 * period_s(manager);
    gate->failing = result->code < 0;
    return reply;
}

static void on_switch_read(void *context, struct child_result *result)
{
    struct manager *manager = context;

    json_decref(take_reply(manager, result));
    while (manager->gate.waiting_count)
        close_fd(&manager->gate.waiting[--manager->gate.waiting_count]);
}

static void read_switch(void *context)
{
    struct manager *manager = context;
    struct action_gate *gate = &manager->gate;

    if (gate->reading || !gate->begun)
        return;
    gate->read_began_s = clock_steady_s();
    helper_request(&manager->loop, &manager->loop.service, "site", switch_request(manager), read_timeout_s,
                   &gate->reading, on_switch_read, manager);
}

void action_gate_begin(struct manager *manager)
{
    manager->gate.begun = true;
    read_switch(manager);
}

void action_gate_tend(struct manager *manager)
{
    struct timer *timer = &manager->gate.next_read;

    if (!manager->job_count)
        timer_stop(timer);
    else if (!timer->source)
        /* A little early, so that launches on a busy node find the copy fresh. */
        timer_set(timer, manager->loop.event, 0.9 * period_s(manager), read_switch, manager);
}

int action_gate_receive(struct manager *manager, int *socket)
{
    struct action_gate *gate = &manager->gate;

    read_switch(manager);
    bool is_late = gate->reading && clock_steady_s() - gate->read_began_s > launch_deadline_s;

    if (!gate->failing && !is_late && gate->waiting_count < LAUNCHES_WAITING_MAX)
        gate->waiting[gate->waiting_count++] = take_fd(socket);
    return 0;
}

struct stall action_gate_stall(const struct job *job)
{
    struct stall stall = {.uid = job->identity.uid, .time = clock_unix_s()};

    TEXT_FORMAT(stall.run, "%016" PRIx64, hash_text(HASH_START, job->model.record.id));
    return stall;
}

/* No outage makes a job print NaN or go round in circles. */
static bool outage_could_explain(const struct job *job)
{
    return job->model.cause == CAUSE_FINDING && job->model.kind != KIND_DIVERGED &&
           job->model.kind != KIND_LOOPING;
}

static void on_gate_read(void *context, struct child_result *result)
{
    struct job *job = context;
    const char *brake = NULL;
    struct action_gate *gate = &job->manager->gate;
    AUTO_JSON json_t *reply = take_reply(job->manager, result);
    const json_t *braked = json_object_get(reply, "braked");

    if (result->code < 0)
        brake = "the site's folder in the store cannot be used, so the fault may lie with the storage";
    else if (json_is_true(braked))
        brake = "many jobs have stalled at once (brake_jobs), so the fault may lie with the cluster";
    else if (braked && clock_steady_s() < gate->unsettled_s)
        brake = "the store has only just come back, so the fault may lie with the storage";
    gate->braked += brake != NULL;
    JOB_FEED(job, INPUT_ANSWER, .code = brake ? -EAGAIN : 0, .text = brake);
}

void action_gate_read(struct job *job)
{
    struct manager *manager = job->manager;
    json_t *request = switch_request(manager);
    struct stall own = action_gate_stall(job);

    if (manager->policy.brake_jobs && outage_could_explain(job)) {
        json_t *brake = fields_encode(stall_fields, &own);

        json_object_set_new(brake, "jobs", json_integer(manager->policy.brake_jobs));
        json_object_set_new(brake, "window_s", json_real(manager->policy.brake_window_s));
        json_object_set_new(request, "brake", brake);
        if (job->model.kind == KIND_STALLED)
            json_object_set_new(request, "stall", fields_encode(stall_fields, &own));
    }
    helper_request(&manager->loop, &manager->loop.service, "site", request, job_deadline_s(&job->model),
                   &job->request, on_gate_read, job);
}

bool action_gate_is_off(const struct job *job)
{
    return job->manager->gate.off_switch.off || !job->model.settings.enabled;
}

/* A user who is new takes the place of the one who has had the fewest requeues of late. */
static struct token_bucket *requeues_of(const struct job *job, bool adds)
{
    struct user_requeues *users = job->manager->gate.requeues;
    struct user_requeues *fewest = users;
    double limit = (double)job->manager->policy.node_requeues_per_hour;

    for (struct user_requeues *user = users; user < users + REQUEUEING_USERS_MAX; user++) {
        if (user->uid == job->identity.uid)
            return &user->bucket;
        if (adds)
            token_bucket_has(&user->bucket, limit, limit / 3600, clock_steady_s());
        fewest = user->bucket.used < fewest->bucket.used ? user : fewest;
    }
    if (adds)
        *fewest = (struct user_requeues){job->identity.uid, {.stamp_s = clock_steady_s()}};
    return adds ? &fewest->bucket : NULL;
}

bool action_gate_at_requeue_limit(const struct job *job)
{
    struct token_bucket *bucket = requeues_of(job, false);
    double limit = (double)job->manager->policy.node_requeues_per_hour;
    double left = limit;
    const struct job *other = NULL;

    /* Requeues that Slurm has not yet confirmed count too. */
    if (job->model.phase == PHASE_RECHECKING)
        LIST_FOREACH (other, &job->manager->jobs, link)
            left -= other->identity.uid == job->identity.uid && job_intends_requeue(&other->model) &&
                    other->model.phase >= PHASE_COMMITTED && other->model.phase <= PHASE_ACTING;
    return !token_bucket_has(bucket ? bucket : &(struct token_bucket){0}, left, limit / 3600,
                             clock_steady_s());
}

void action_gate_count_requeue(const struct job *job)
{
    requeues_of(job, true)->used++;
}
