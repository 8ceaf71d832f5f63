#include "watchdogd/daemon/follower.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/socket.h>

#include "common/base/text.h"
#include "watchdogd/daemon/containers.h"
#include "watchdogd/daemon/slurm_requests.h"
#include "watchdogd/loop/log.h"
#include "watchdogd/observe/files.h"

void follower_stop(struct job *job)
{
    job->follower_source = sd_event_source_unref(job->follower_source);
    close_fd(&job->follower_socket);
    child_cancel(&job->follower);
}

/* The next tick starts another, and the answer stays owed meanwhile. */
static void on_follower_exit(void *context, struct child_result *result)
{
    struct job *job = context;

    if (!job->model.observation.unanswered)
        log_write(LOG_WARNING, "job %s: its follower ended: %s", job->model.record.job, result->error.text);
    follower_stop(job);
    JOB_FEED(job, INPUT_FOLLOWER_LOST);
}

/* slurmstepd holds the job's error file open, and so can write to one that the follower cannot reach. */
static void notify_unsaid(struct job *job, json_int_t unsaid)
{
    size_t count = json_array_size(job->lines_sent);

    for (size_t i = 0; i < count && !job->model.ended; i++)
        if ((json_int_t)(count - i) <= unsaid)
            slurm_notify(job, json_string_value(json_array_get(job->lines_sent, i)));
}

/* The follower has the user's uid and gids, so what it sends is checked like anything else of theirs. Its
 * messages have only what has changed. */
static int take_poll(struct job *job, const json_t *answer)
{
    struct observation observation = job->observation;
    int r = fields_decode(observation_fields, json_object_get(answer, "observation"), &observation, NULL);
    json_t *files = json_object_get(answer, "files");

    if (isnan(job->model.asked_s) || r < 0 ||
        (files && (!json_is_array(files) || json_array_size(files) > FILES_MAX)))
        return -EBADMSG;
    notify_unsaid(job, json_integer_value(json_object_get(answer, "unsaid")));
    profile_capture_take_timeline(job, json_object_get(answer, "history"));
    if (job->target.last)
        containers_clean_up(job->manager, &job->identity, json_object_get(answer, "abandoned"));
    job->observation = observation;
    if (files && !json_equal(files, job->files)) {
        json_decref(job->files);
        job->files = json_incref(files);
        /* It is saved with the controller's answer. */
        if (!job_is_short(&job->model))
            job_save(job);
    }
    JOB_FEED(job, INPUT_OBSERVED, .observation = &observation);
    return 0;
}

static int on_answer(sd_event_source *source, int fd, uint32_t events, void *context)
{
    AUTO_JSON json_t *answer = NULL;
    int r = message_receive(fd, &answer, NULL);

    if (r == -EPIPE || r == -ECONNRESET)
        sd_event_source_set_enabled(source, SD_EVENT_OFF);
    else if (r != -EAGAIN && (r < 0 || take_poll(context, answer) < 0)) {
        follower_stop(context);
        JOB_FEED(context, INPUT_FOLLOWER_LOST);
    }
    return 0;
}

static int start(struct job *job)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return errno_code();
    AUTO_CLOSE int theirs = pair[1];
    struct child_spec spec = {
        .argv = (const char *[]){"prebench-helper", "follow", NULL},
        .program = job->manager->loop.helper,
        .identity = &job->identity,
        .input_fd = theirs,
    };

    job->follower_socket = pair[0];
    fcntl(pair[0], F_SETFL, O_NONBLOCK);
    child_start(job->manager->loop.event, &spec, &job->follower, on_follower_exit, job);
    int r =
        sd_event_add_io(job->manager->loop.event, &job->follower_source, pair[0], EPOLLIN, on_answer, job);

    /* A daemon that has fallen behind must not find a follower stuck whose answer is waiting. */
    return r < 0 ? r : sd_event_source_set_priority(job->follower_source, SD_EVENT_PRIORITY_NORMAL - 1);
}

static int send_poll(struct job *job, bool fresh)
{
    const struct job_model *model = &job->model;
    struct target target = {
        .now_s = job->model.record.total_s,
        .started = job->model.record.started,
        .job_id = model->start.job_id,
        .startup_s = job->model.record.startup_s,
        .load_s = job->model.record.load_s,
        .calm = job_is_calm(model),
        .last = model->ended,
        .brief = job_is_short(model),
        .young = job->model.record.total_s <= 2 * job->model.settings.poll_s,
        .step_only = job->model.place == IN_STEP,
        .whole = !model->roots_lost,
        .root_count = model->root_count,
        .output_from = model->claim.output_from,
        .errors_from = model->claim.errors_from,
    };

    memcpy(target.roots, model->roots, sizeof(target.roots));
    TEXT_SET(target.mark, model->start.mark);
    TEXT_FORMAT(target.cgroups, "%s", model->start.cgroups);
    TEXT_FORMAT(target.command, "%s", model->settings.workload[0] ? "" : model->claim.command);
    TEXT_FORMAT(target.directory, "%s", model->claim.directory);
    TEXT_FORMAT(target.output, "%s", model->claim.output);
    TEXT_FORMAT(target.errors, "%s", model->claim.errors);
    target_take_settings(&target, &job->model.settings, &model->claim.allocation);
    /* A new follower finds again what its predecessor had found. */
    AUTO_JSON json_t *request = json_pack(
        "{s:o, s:O, s:O*, s:b}", "target",
        fields_encode_changes(target_fields, &target, fresh ? NULL : &job->target), "say", job->lines,
        "files", fresh ? job->files : NULL, "history", profile_capture_wants_timeline(job));

    job->target = target;
    return message_send(job->follower_socket, "poll", request);
}

bool follower_file(struct job *job, json_t *request, double timeout_s, child_done *done)
{
    json_object_set_new(request, "store", json_from_bytes(job->manager->policy.store));
    if (!job->follower || job->model.observation.unanswered ||
        message_send(job->follower_socket, "file", request) < 0)
        return false;
    child_reassign(job->manager->loop.event, &job->follower, timeout_s, &job->request, done, job);
    return true;
}

void follower_poll(struct job *job)
{
    bool fresh = job->follower_socket < 0;

    if ((fresh && start(job) < 0) || send_poll(job, fresh) < 0) {
        follower_stop(job);
        return;
    }
    json_decref(job->lines_sent);
    job->lines_sent = job->lines;
    job->lines = json_array();
}
