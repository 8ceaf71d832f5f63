#include "watchdogd/daemon/announce.h"

#include <stdarg.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/model/event_text.h"
#include "common/slurm/admin_comment.h"
#include "watchdogd/daemon/dispatch.h"
#include "watchdogd/daemon/follower.h"
#include "watchdogd/loop/log.h"
#include "watchdogd/notify/format.h"

enum { QUEUE_MAX = 16 };
static const double command_timeout_s = 60;
/* Picks all events out of the journal. */
static const char event_message_id[] = "ddc62f8ba6ef4eef857b6ca68b887b90";

static void post_next(struct job *job);

static void on_posted(void *context, struct child_result *result)
{
    struct job *job = context;

    if (result->code < 0 && !job->state.ended)
        log_write(LOG_WARNING, "job %s: cannot tell its user through Slurm: %s", job->record.job,
                  result->error.text);
    post_next(job);
    job_proceed(job);
}

static void post_next(struct job *job)
{
    const json_t *post = json_array_get(job->posts, 0);

    if (!post || job->posting)
        return;
    AUTO_FREE char *text = json_to_bytes(json_array_get(post, 2));
    const char *argv[] = {"scontrol", json_string_value(json_array_get(post, 0)),
                          json_string_value(json_array_get(post, 1)), text, NULL};

    slurmctld_run(job->manager->event, argv, &job->posting, on_posted, job);
    json_array_remove(job->posts, 0);
}

/* One at a time, so that a later comment cannot be overtaken by an earlier one. */
static void post(struct job *job, const char *verb, const char *subject, const char *text)
{
    if (json_array_size(job->posts) < QUEUE_MAX)
        json_array_append_new(job->posts, json_pack("[s, s, o]", verb, subject, json_from_bytes(text)));
    post_next(job);
}

static void notify(struct job *job, const char *line)
{
    char id[24];
    char text[EVENT_LINE_SIZE + 16];

    if (job->state.claim.errors[0] || job->state.ended)
        return;
    TEXT_FORMAT(id, "%lld", (long long)job->record.job_id);
    TEXT_FORMAT(text, OWN_LINE_PREFIX "%s", line);
    post(job, "notify", id, text);
}

static void say(struct job *job, const char *line)
{
    char text[EVENT_LINE_SIZE + 16];

    if (!job->state.claim.errors[0] || json_array_size(job->say) >= QUEUE_MAX)
        return;
    TEXT_FORMAT(text, OWN_LINE_PREFIX "%s", line);
    json_array_append_new(job->say, json_from_text(text));
    follower_ask(job);
}

static void update_comment(struct job *job, const struct event *event)
{
    bool requeues = event->action == ACTION_REQUEUE || event->action == ACTION_HOLD;
    struct comment ours = {.attempt = job->record.restart + 1, .requeues = job->state.requeues + requeues};
    char subject[48];
    char merged[2 * COMMENT_SIZE];
    char assignment[2 * COMMENT_SIZE + 16];

    TEXT_FORMAT(ours.text, "%s: %s. %s", event->kind, event->reason, event->response);
    comment_merge(job->state.info.comment, &ours, merged, sizeof(merged));
    TEXT_FORMAT(subject, "JobId=%s", job->state.info.target);
    TEXT_FORMAT(assignment, "AdminComment=%s", merged);
    post(job, "update", subject, assignment);
}

void announce_in_slurm(struct job *job, const struct event *event)
{
    char line[EVENT_LINE_SIZE];

    event_line(&job->record, event, true, line, sizeof(line));
    notify(job, line);
    update_comment(job, event);
}

static void on_command_done(void *context, struct child_result *result)
{
    if (result->code < 0)
        log_write(LOG_ERR, "the alert command failed: %s", result->error.text);
}

/* The command is the admin's own. All that comes from a job is on its standard input. */
static void run_command(struct job *job, const struct event *event)
{
    struct manager *manager = job->manager;
    AUTO_JSON json_t *alert = event_encode_alert(&job->record, event);
    AUTO_FREE char *text = json_dumps(alert, JSON_COMPACT | JSON_REAL_PRECISION(15));
    AUTO_FREE char *input = NULL;

    if (!manager->policy.alerts.command[0] || !text || asprintf(&input, "%s\n", text) < 0)
        return;
    struct child_spec spec = {
        .argv = (const char *[]){"/bin/sh", "-c", manager->policy.alerts.command, NULL},
        .identity = &manager->service,
        .input = input,
        .timeout_s = command_timeout_s,
        .outlives = true,
    };

    child_start(manager->event, &spec, NULL, on_command_done, NULL);
}

static void log_event(const struct job *job, const struct event *event)
{
    const struct record *record = &job->record;
    char line[EVENT_LINE_SIZE];
    AUTO_JSON json_t *fields =
        json_pack("{s:s, s:I, s:s, s:I, s:s, s:s, s:s, s:s, s:s, s:s, s:s}", "MESSAGE_ID", event_message_id,
                  "PREBENCH_JOB_ID", (json_int_t)record->job_id, "PREBENCH_JOB", record->job,
                  "PREBENCH_RESTART", (json_int_t)record->restart, "PREBENCH_CLUSTER", record->cluster,
                  "PREBENCH_NODE", record->node, "PREBENCH_USER", record->user, "PREBENCH_WORKLOAD",
                  record->workload, "PREBENCH_KIND", plain_kind(event->kind), "PREBENCH_LEVEL",
                  level_names[event->level], "PREBENCH_ACTION", action_names[event->action]);

    event_line(record, event, true, line, sizeof(line));
    TEXT_APPEND(line, " (user %s)", record->user);
    log_with_fields(LOG_WARNING, line, fields);
}

static void record_and_tell(struct job *job, const struct event *event, bool in_output)
{
    struct event stamped = *event;
    char line[EVENT_LINE_SIZE];

    stamped.time = clock_unix_s();
    record_add_event(&job->record, &stamped);
    dispatch_event(job, &stamped);
    metrics_count(&job->manager->metrics, event);
    /* On disk first, so that a new daemon never tells it again. */
    job_save(job, event->level == LEVEL_ACT);
    log_event(job, event);
    event_line(&job->record, event, false, line, sizeof(line));
    if (in_output)
        say(job, line);
    run_command(job, &stamped);
}

void announce_event(struct job *job, const struct event *event)
{
    record_and_tell(job, event, true);
}

/* It stays out of the AdminComment, which is for what became of the job. */
void announce_notice(struct job *job, const struct notice *notice, bool told)
{
    struct event event;
    char line[EVENT_LINE_SIZE];

    if (!record_event_for(&job->record, notice, &event))
        return;
    event_line(&job->record, &event, true, line, sizeof(line));
    if (!told)
        notify(job, line);
    record_and_tell(job, &event, !told);
}

void announce_note(struct job *job, const char *format, ...)
{
    struct note note;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(note.text, sizeof(note.text), format, arguments);
    va_end(arguments);
    if (!record_add_note(&job->record, note.text))
        return;
    notify(job, note.text);
    say(job, note.text);
}
