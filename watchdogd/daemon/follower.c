#include "watchdogd/daemon/follower.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/socket.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "watchdogd/daemon/containers.h"
#include "watchdogd/daemon/watch.h"
#include "watchdogd/loop/log.h"
#include "watchdogd/observe/observer.h"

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

    if (!follower_is_stuck(job))
        log_write(LOG_WARNING, "job %s: its follower ended: %s", job->record.job, result->error.text);
    follower_stop(job);
}

/* The follower has the user's ids, so what it sends is checked like anything else of theirs. Its
 * messages have only what has changed. */
static int take_poll(struct job *job, const json_t *answer)
{
    struct observation observation = job->observation;
    int r = fields_decode(observation_fields, json_object_get(answer, "observation"), &observation, NULL);
    json_t *files = json_object_get(answer, "files");

    if (job->asked_s <= 0 || r < 0 ||
        (files && (!json_is_array(files) || json_array_size(files) > FILES_MAX)))
        return -EBADMSG;
    profile_capture_take_timeline(job, json_object_get(answer, "history"));
    if (job->target.last)
        containers_clean_up(job->manager, &job->identity, json_object_get(answer, "abandoned"));
    job->observation = observation;
    job->observation.unanswered = false;
    job->reread_s = fmin(job->reread_s, observation.progress.last_s);
    if (files && !json_equal(files, job->files)) {
        json_decref(job->files);
        job->files = json_incref(files);
        job_save(job, false);
    }
    job->asked_s = 0;
    if (job->look_again)
        follower_ask(job);
    watch_seen(job);
    return 0;
}

static int on_answer(sd_event_source *source, int fd, uint32_t events, void *context)
{
    AUTO_JSON json_t *answer = NULL;
    int r = message_receive(fd, &answer, NULL);

    if (r == -EPIPE || r == -ECONNRESET)
        sd_event_source_set_enabled(source, SD_EVENT_OFF);
    else if (r != -EAGAIN && (r < 0 || take_poll(context, answer) < 0))
        follower_stop(context);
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
        .program = job->manager->helper,
        .identity = &job->identity,
        .input_fd = theirs,
    };

    job->follower_socket = pair[0];
    job->reread_s = INFINITY;
    for (int kind = 0; kind < KIND_COUNT; kind++)
        job->inherited |= (unsigned)job->incidents.of[kind].warned << kind;
    fcntl(pair[0], F_SETFL, O_NONBLOCK);
    child_start(job->manager->event, &spec, &job->follower, on_follower_exit, job);
    int r = sd_event_add_io(job->manager->event, &job->follower_source, pair[0], EPOLLIN, on_answer, job);

    /* A daemon that has fallen behind must not find a follower stuck whose answer is waiting. */
    return r < 0 ? r : sd_event_source_set_priority(job->follower_source, SD_EVENT_PRIORITY_NORMAL - 1);
}

static int send_poll(struct job *job, bool fresh)
{
    const struct job_state *state = &job->state;
    struct target target = {
        .now_s = job->record.total_s,
        .started = job->record.started,
        .job_id = state->start.job_id,
        .startup_s = job->record.startup_s,
        .load_s = job->record.load_s,
        .last = state->ended,
        .young = job->record.total_s <= 2 * job->settings.poll_s,
        .step_only = !job_is_batch(job),
        .whole = job->record.configuration.nodes == 1 && !state->roots_lost,
        .root_count = state->root_count,
        .output_from = state->claim.output_from,
        .errors_from = state->claim.errors_from,
    };

    memcpy(target.roots, state->roots, sizeof(target.roots));
    TEXT_FORMAT(target.cgroups, "%s", state->start.cgroups);
    TEXT_FORMAT(target.directory, "%s", state->claim.directory);
    TEXT_FORMAT(target.output, "%s", state->claim.output);
    TEXT_FORMAT(target.errors, "%s", state->claim.errors);
    target_take_settings(&target, &job->settings, &state->claim.allocation);
    /* A new follower finds again what its predecessor had found. */
    AUTO_JSON json_t *request =
        json_pack("{s:o, s:O, s:O*, s:b}", "target",
                  fields_encode_changes(target_fields, &target, fresh ? NULL : &job->target), "say", job->say,
                  "files", fresh ? job->files : NULL, "history", profile_capture_wants_timeline(job));

    job->target = target;
    return message_send(job->follower_socket, "poll", request);
}

void follower_ask(struct job *job)
{
    bool fresh = job->follower_socket < 0;

    job->look_again = job->asked_s > 0 && !fresh;
    if (job->look_again)
        return;
    job_advance_clock(job);
    if (job->asked_s <= 0)
        job->asked_s = clock_steady_s();
    if ((fresh && start(job) < 0) || send_poll(job, fresh) < 0)
        follower_stop(job);
    else
        json_array_clear(job->say);
}

bool follower_is_stuck(const struct job *job)
{
    return job->asked_s > 0 && clock_steady_s() - job->asked_s > job_deadline_s(job);
}

bool follower_is_busy(const struct job *job)
{
    return job->asked_s > 0 && !follower_is_stuck(job);
}
