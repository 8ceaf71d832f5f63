#include "watchdogd/daemon/calibrator.h"

#include <poll.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/ipc/calibration_call.h"
#include "watchdogd/daemon/job.h"
#include "watchdogd/loop/log.h"

enum { WAITING_PER_USER = 32, UNFILED_MAX = 16 };
/* Measuring cores again that have a recent result is limited to a burst, and then to one in this time. */
static const double repeats_burst = 10;
static const double repeat_every_s = 6;

struct waiting_task {
    TAILQ_ENTRY(waiting_task) link;
    struct calibrator *calibrator;
    struct ucred peer;
    struct calibrate_message asked;
    struct cpus cpus;
    int socket;
    struct timer deadline;
};

static json_t *make_request(const struct calibrator *calibrator, const struct cpus *cpus)
{
    const struct manager *manager = calibrator->manager;
    struct calibration_request request = {.gentle = true};

    TEXT_FORMAT(request.store, "%s", manager->policy.store);
    TEXT_SET(request.service_user, manager->policy.service_user);
    TEXT_SET(request.node, manager->node);
    if (cpus)
        cpus_format(cpus, request.cpus, sizeof(request.cpus));
    return fields_encode(calibration_request_fields, &request);
}

/* Frees `request`. */
static void run(struct calibrator *calibrator, const char *command, json_t *request, double timeout_s,
                struct child **slot, child_done *done, void *context)
{
    AUTO_FREE char *input = json_dumps(request, JSON_COMPACT | JSON_REAL_PRECISION(15));
    struct child_spec spec = {
        .argv = ARGV("prebench-calibrate", command),
        .program = calibrator->program,
        .identity = &calibrator->manager->loop.service,
        .input = input,
        .timeout_s = timeout_s,
    };

    json_decref(request);
    child_start(calibrator->manager->loop.event, &spec, slot, done, context);
}

static void file_next(struct calibrator *calibrator);

static void on_filed(void *context, struct child_result *result)
{
    struct calibrator *calibrator = context;

    json_decref(helper_reply(result));
    if (result->code < 0 && !calibrator->filing_failed)
        log_write(LOG_WARNING, "cannot update this node's record: %s", result->error.text);
    calibrator->filing_failed = result->code < 0;
    /* What failed waits for the next measurement, which tries again. */
    if (result->code == 0) {
        json_array_remove(calibrator->unfiled, 0);
        file_next(calibrator);
    }
}

static void file_next(struct calibrator *calibrator)
{
    json_t *next = json_array_get(calibrator->unfiled, 0);

    if (!next || calibrator->filing)
        return;
    json_t *request = make_request(calibrator, NULL);

    if (json_is_object(next))
        json_object_set(request, "calibration", next);
    run(calibrator, "record", request, STORE_DEADLINE_S, &calibrator->filing, on_filed, calibrator);
}

static void file_later(struct calibrator *calibrator, json_t *entry)
{
    /* The first may be under way. */
    if (json_array_size(calibrator->unfiled) == UNFILED_MAX)
        json_array_remove(calibrator->unfiled, 1);
    json_array_append_new(calibrator->unfiled, entry);
    file_next(calibrator);
}

void calibrator_describe_node(struct calibrator *calibrator)
{
    file_later(calibrator, json_null());
}

static void request_free(struct waiting_task *request)
{
    TAILQ_REMOVE(&request->calibrator->queue, request, link);
    timer_stop(&request->deadline);
    close_fd(&request->socket);
    free(request);
}

static void reply(struct waiting_task *request, struct calibration_answer *answer)
{
    struct job *job = job_find(request->calibrator->manager, request->asked.job_id, request->asked.step_id);

    if (job)
        JOB_FEED(job, INPUT_CALIBRATED, .calibration = &answer->calibration);
    AUTO_JSON json_t *message = fields_encode(calibration_answer_fields, answer);

    message_send(request->socket, "calibrated", message);
    request_free(request);
}

static bool reply_from_cache(struct waiting_task *request, const char *note)
{
    struct calibration_answer answer = {.cached = true};

    if (!cache_find(&request->calibrator->cache, &request->cpus, clock_steady_s(), &answer.calibration))
        return false;
    TEXT_SET(answer.note, note);
    reply(request, &answer);
    return true;
}

static void reply_unmeasured(struct waiting_task *request, const char *note, const char *reason)
{
    struct calibration_answer answer = {0};

    calibration_init(&answer.calibration);
    TEXT_SET(answer.calibration.reason, reason);
    if (!reply_from_cache(request, note))
        reply(request, &answer);
}

static void save_cache(struct calibrator *calibrator)
{
    struct error error;

    if (cache_save(calibrator->manager->runtime_dir, &calibrator->cache, &error) < 0)
        log_write(LOG_WARNING, "cannot cache the calibration: %s", error.text);
}

/* A program that hangs or crashes must not delay every job, so its failure is cached like contention. */
static void make_unknown(struct measurement *measurement, const struct cpus *cpus, const char *reason)
{
    measurement_init(measurement);
    TEXT_SET(measurement->summary.reason, reason);
    for (int cpu = 0; cpu < CPUS_MAX && measurement->core_count < CORES_MAX; cpu++) {
        struct core_speed *core = &measurement->per_core[measurement->core_count];
        struct cpus threads;

        if (!cpus_have(cpus, cpu))
            continue;
        cpus_of_core(SYSFS, cpu, &threads);
        cpus_format(&threads, core->threads, sizeof(core->threads));
        measurement->core_count++;
    }
}

static void serve(struct calibrator *calibrator);

static void on_measured(void *context, struct child_result *result)
{
    struct calibrator *calibrator = context;
    struct waiting_task *request = TAILQ_FIRST(&calibrator->queue);
    struct measurement *measurement = &calibrator->measurement;
    AUTO_JSON json_t *output = helper_reply(result);
    struct calibration_answer answer = {0};

    measurement_init(measurement);
    if (result->code < 0 || fields_decode(measurement_fields, output, measurement, &result->error) < 0) {
        log_write(LOG_WARNING, "cannot calibrate: %s", result->error.text);
        make_unknown(measurement, &request->cpus, result->error.text);
    }
    if (calibration_is_slow(&measurement->summary))
        log_write(LOG_WARNING, "node %s is slow: %s", calibrator->manager->node, measurement->summary.reason);
    cache_add(&calibrator->cache, measurement, clock_steady_s());
    save_cache(calibrator);
    answer.calibration = measurement->summary;
    TEXT_SET(answer.note, measurement->note);
    reply(request, &answer);
    if (measurement->summary.condition != CONDITION_UNKNOWN)
        file_later(calibrator, fields_encode(calibration_fields, &measurement->summary));
    serve(calibrator);
}

/* Either answers the request, or starts its measurement. */
static void begin(struct calibrator *calibrator, struct waiting_task *request)
{
    static const char too_often[] = "these cores were measured too often to do so again now";
    struct pollfd sender = {.fd = request->socket};

    timer_stop(&request->deadline);
    /* Its job has gone, and the cores may be another's by now. */
    if (poll(&sender, 1, 0) > 0) {
        request_free(request);
        return;
    }
    if (!request->asked.fresh && reply_from_cache(request, ""))
        return;
    bool repeats = cache_covers(&calibrator->cache, &request->cpus, clock_steady_s());

    if (repeats &&
        !token_bucket_has(&calibrator->repeats, repeats_burst, 1 / repeat_every_s, clock_steady_s())) {
        reply_unmeasured(request, too_often, too_often);
        return;
    }
    calibrator->repeats.used += repeats;
    run(calibrator, "measure", make_request(calibrator, &request->cpus), MEASURE_DEADLINE_S,
        &calibrator->measuring, on_measured, calibrator);
}

static void serve(struct calibrator *calibrator)
{
    for (struct waiting_task *request = TAILQ_FIRST(&calibrator->queue), *next = NULL;
         request && !calibrator->measuring; request = next) {
        next = TAILQ_NEXT(request, link);
        begin(calibrator, request);
    }
}

static void on_waited_too_long(void *context)
{
    reply_unmeasured(context, "", "other jobs' cores were being measured");
}

int calibrator_receive(struct calibrator *calibrator, const struct ucred *peer, const json_t *message,
                       int *socket, struct error *error)
{
    struct calibrate_message asked = {0};
    struct waiting_task *request = NULL;
    struct cpus cpus;
    int waiting = 0;

    if (fields_decode(calibrate_message_fields, message, &asked, error) < 0)
        return -EBADMSG;
    const struct job *job = job_find(calibrator->manager, asked.job_id, asked.step_id);

    /* A sender in another PID namespace has the pid 0, which would mean the daemon itself. Only a job's first
     * node has the job registered; on the others, being a task of slurmstepd is the proof. */
    if (peer->pid <= 0 || !task_stepd(peer->pid) || (job && job->identity.uid != peer->uid))
        return fail(error, -EPERM, "it is no process of job %lld", (long long)asked.job_id);
    if (cpus_of_step(peer->pid, &cpus) < 0)
        return fail_errno(error, "cannot tell which CPUs it has");
    for (request = TAILQ_FIRST(&calibrator->queue); request; request = TAILQ_NEXT(request, link))
        waiting += request->peer.uid == peer->uid;
    if (!(request = malloc(sizeof(*request))))
        return fail_memory(error);
    *request = (struct waiting_task){
        .calibrator = calibrator, .peer = *peer, .asked = asked, .cpus = cpus, .socket = take_fd(socket)};
    TAILQ_INSERT_TAIL(&calibrator->queue, request, link);
    /* The task may have asked because the file is damaged. */
    if (!asked.fresh && reply_from_cache(request, "")) {
        save_cache(calibrator);
    } else if (waiting >= WAITING_PER_USER) {
        on_waited_too_long(request);
    } else {
        timer_set(&request->deadline, calibrator->manager->loop.event, CALIBRATION_QUEUE_S,
                  on_waited_too_long, request);
        serve(calibrator);
    }
    return 0;
}

bool calibrator_find(const struct calibrator *calibrator, pid_t task, struct calibration *found)
{
    struct cpus cpus;

    return task > 0 && cpus_of_step(task, &cpus) == 0 &&
           cache_find(&calibrator->cache, &cpus, clock_steady_s(), found);
}

void calibrator_list_nodes(struct calibrator *calibrator, struct child **slot, child_done *done,
                           void *context)
{
    run(calibrator, "nodes", make_request(calibrator, NULL), STORE_DEADLINE_S, slot, done, context);
}

void calibrator_start(struct calibrator *calibrator, struct manager *manager)
{
    struct error error;

    calibrator->manager = manager;
    calibrator->unfiled = json_array();
    TAILQ_INIT(&calibrator->queue);
    if (cache_load(manager->runtime_dir, &calibrator->cache, &error) < 0)
        log_write(LOG_WARNING, "starting a new calibration cache: %s", error.text);
}
