/* Between the state machine and the world. */
#include <poll.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "watchdogd/daemon/dispatch.h"
#include "watchdogd/daemon/follower.h"
#include "watchdogd/daemon/helper_requests.h"
#include "watchdogd/daemon/job_signal.h"
#include "watchdogd/daemon/node_search.h"
#include "watchdogd/daemon/plugin_messages.h"
#include "watchdogd/daemon/slurm_requests.h"
#include "watchdogd/loop/log.h"

enum { LINES_MAX = 16 };

void job_answer(void *job, struct child_result *result)
{
    JOB_FEED(job, INPUT_ANSWER, .code = result->code, .text = result->error.text);
}

static void on_time(void *job)
{
    JOB_FEED(job, INPUT_ANSWER);
}

void job_answer_after(struct job *job, double seconds)
{
    timer_set(&job->request_timer, job->manager->loop.event, seconds, on_time, job);
}

static void on_not_saved(void *job)
{
    JOB_FEED(job, INPUT_ANSWER, .code = -EIO, .text = "the state could not be saved");
}

static void on_tick(void *job)
{
    job_schedule_tick(job);
    JOB_FEED(job, INPUT_TICK);
}

static void on_forgotten(void *job)
{
    job_free(job);
}

void job_schedule_tick(struct job *job)
{
    if (job->model.phase == PHASE_DONE)
        timer_set(&job->tick, job->manager->loop.event, 0, on_forgotten, job);
    else
        timer_set(&job->tick, job->manager->loop.event, job_tick_s(&job->model, clock_steady_s()), on_tick,
                  job);
}

static void reply(struct job *job, const struct job_effect *effect)
{
    AUTO_JSON json_t *note = json_pack("{s:o}", "text", json_from_text(effect->text));

    message_send(job->task_socket, "note", note);
    if (effect->last)
        close_fd(&job->task_socket);
}

static void carry_out(struct job *job, const struct job_effect *effect)
{
    struct manager *manager = job->manager;

    switch (effect->type) {
    case EFFECT_LOG:
        log_write(effect->priority, "job %s: %s", job->model.record.job, effect->text);
        break;
    case EFFECT_EVENT:
        if (effect->event.action > ACTION_FLAG && job_intends_requeue(&job->model) &&
            text_equal(effect->event.kind, job->model.intent.kind))
            action_gate_count_requeue(job);
        dispatch_announce(job, &effect->event);
        break;
    case EFFECT_PRINT:
        if (json_array_size(job->lines) < LINES_MAX)
            json_array_append_new(job->lines, json_from_text(effect->text));
        break;
    case EFFECT_REPLY:
        reply(job, effect);
        break;
    case EFFECT_NOTIFY:
    case EFFECT_COMMENT:
        slurm_post(job, effect);
        break;
    case EFFECT_POLL:
        follower_poll(job);
        break;
    case EFFECT_STOP_FOLLOWER:
        follower_stop(job);
        break;
    case EFFECT_SURVEY:
        job_survey_set_reach(job);
        break;
    case EFFECT_SYNC:
        request_sync(job, &effect->sync);
        break;
    case EFFECT_ABANDON:
        child_cancel(&job->request);
        timer_stop(&job->request_timer);
        break;
    case EFFECT_FORGET:
        plugin_messages_forget(job);
        unlinkat(manager->runs_dir, job->file, 0);
        job_schedule_tick(job);
        break;
    case EFFECT_WAIT:
        job_answer_after(job, effect->seconds);
        break;
    case EFFECT_SAMPLE: /* job_feed answers it */
        break;
    case EFFECT_READ_GATE:
        action_gate_read(job);
        break;
    case EFFECT_FIND_NODES:
        node_search_begin(job);
        break;
    case EFFECT_FLUSH:
        if (job_save(job) < 0)
            timer_set(&job->request_timer, manager->loop.event, 0, on_not_saved, job);
        else
            flush_file(&manager->loop, manager->runs_dir, job->file, &job->request, job_answer, job);
        break;
    case EFFECT_AWAIT_CHECKPOINT:
        job_signal_await_checkpoint(job, effect->seconds);
        break;
    case EFFECT_SAVE_OUTPUT:
        request_save_output(job);
        break;
    case EFFECT_END_PROFILES:
        profile_capture_end(job);
        break;
    case EFFECT_FILE:
        dispatch_end(job);
        request_filing(job);
        break;
    default:
        slurm_request(job, effect->type);
    }
}

static void describe_surroundings(struct job *job, struct job_input *input)
{
    const struct job_model *model = &job->model;

    input->now_s = clock_steady_s();
    input->unix_s = clock_unix_s();
    input->switched_off = job->manager->gate.off_switch.off;
    input->at_requeue_limit = action_gate_at_requeue_limit(job);
    input->diagnosis_is_fresh = profile_capture_is_fresh(job);
    input->task_waits = job->task_socket >= 0 &&
                        poll(&(struct pollfd){.fd = job->task_socket, .events = POLLRDHUP}, 1, 0) == 0;
    if (input->type == INPUT_TICK || input->type == INPUT_ANSWER || input->type == INPUT_RESUMED)
        for (size_t i = 0; i < model->root_count; i++)
            input->gone |= (uint64_t)!process_lives(&model->roots[i]) << i;
}

static void save(struct job *job)
{
    const struct job_model *model = &job->model;

    if (model->may_be_short)
        job_save_soon(job);
    /* A later copy must not take the place of one that is on the disk without getting there too. */
    else if (job_save(job) == 0 && model->phase >= PHASE_COMMITTED && (model->tries || model->release))
        flush_file(&job->manager->loop, job->manager->runs_dir, job->file, NULL, NULL, NULL);
}

void job_feed(struct job *job, struct job_input input)
{
    /* It is too large for the stack of a call that is made so often, and is in use only within this call. */
    static struct job_effects effects;
    const struct job_model *model = &job->model;
    bool was_calm = job_is_calm(model);

    describe_surroundings(job, &input);
    job_step(&job->model, &input, &effects);
    for (size_t i = 0; model->announced && i < effects.path_length; i++)
        log_write(LOG_DEBUG, "job %s: phase: %s", model->record.job, phase_name(effects.path[i]));
    /* The outbox takes a message only once, so an alert that is queued first is neither lost nor repeated. */
    for (size_t i = 0; i < effects.count; i++)
        if (effects.item[i].type == EFFECT_EVENT)
            dispatch_queue(job, &effects.item[i].event);
    if (effects.save)
        save(job);
    for (size_t i = 0; i < effects.count; i++)
        carry_out(job, &effects.item[i]);
    if (model->has_follower && job->follower_socket < 0)
        job_step(&job->model,
                 &(struct job_input){INPUT_FOLLOWER_LOST, .now_s = input.now_s, .unix_s = input.unix_s},
                 &effects);
    if (!job_holds_end(model))
        close_fd(&job->end_socket);
    if (was_calm != job_is_calm(model))
        job_schedule_tick(job);
    bool reviews =
        model->phase == PHASE_SAMPLING
            ? input.type != INPUT_POLL_WANTED
            : model->phase == PHASE_WATCHING && (input.type == INPUT_OBSERVED || input.type == INPUT_SYNCED);

    if (reviews && !profile_capture_review(job) && model->phase == PHASE_SAMPLING)
        job_answer_after(job, 0);
}
