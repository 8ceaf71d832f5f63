#include "watchdogd/daemon/dispatch.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/model/event_text.h"
#include "watchdogd/cluster/incident_log.h"
#include "watchdogd/loop/log.h"
#include "watchdogd/notify/format.h"
#include "watchdogd/notify/transport_config.h"

static const double command_timeout_s = 60;
/* Picks all events out of the journal. */
static const char event_message_id[] = "ddc62f8ba6ef4eef857b6ca68b887b90";

/* It takes over `content`. `occasion` tells the message from the run's others. */
static void add(struct job *job, enum channel channel, enum stage stage, const char *occasion,
                json_t *content)
{
    const struct record *record = &job->model.record;
    CLEANUP(queued_message_free)
    struct queued_message queued = {.channel = channel,
                                    .stage = stage,
                                    .created = clock_unix_s(),
                                    .uid = job->identity.uid,
                                    .content = content};
    AUTO_FREE char *body = channel == CHANNEL_WEBHOOK ? format_message(&queued, "", NULL) : strdup("");
    char key[sizeof(record->id) + 100];
    struct error error;

    TEXT_FORMAT(key, "%s %zu %s %s", record->id, record->event_count, occasion, channel_names[channel]);
    TEXT_FORMAT(queued.id, "%016" PRIx64, hash_text(HASH_START, key));
    TEXT_SET(queued.target, job->model.info.target);
    if (!queued.target[0] && job->model.outlined)
        TEXT_SET(queued.target, record->job);
    TEXT_SET(queued.content_type, "application/json");
    queued.array = strchr(record->job, '_') ? strtoll(record->job, NULL, 10) : 0;
    if ((content && body ? outbox_add(job->manager->outbox, &queued, body, strlen(body), &error)
                         : fail_memory(&error)) < 0)
        log_write(LOG_ERR, "job %s: %s: cannot queue it: %s", record->job, channel_names[channel],
                  error.text);
}

/* The time left is as of the controller's last answer, which comes just before any action. A step's end does
 * not end its allocation. */
static json_t *incident_request(const struct job *job)
{
    struct incident_entry one;
    double node_cpus = fmax((double)sysconf(_SC_NPROCESSORS_ONLN), 1);

    if (!incident_entry_of(&job->model.record, &one))
        return NULL;
    if (job->model.place == IN_BATCH_JOB && one.action > ACTION_FLAG)
        one.left_s = job->model.info.left_s;
    if (job->model.record.configuration.cpus > 0)
        one.nodes = fmin(one.nodes, (double)job->model.record.configuration.cpus / node_cpus);
    return json_pack("{s:o}", "case", fields_encode(incident_entry_fields, &one));
}

static void tell_site(struct job *job, const struct event *event, const char *occasion)
{
    json_t *request = incident_request(job);
    struct stall stall = action_gate_stall(job);

    if (event->level == LEVEL_WARN && text_equal(event->kind, kind_names[KIND_STALLED]))
        json_object_set_new(request, "stall", fields_encode(stall_fields, &stall));
    add(job, CHANNEL_INCIDENT_LOG, STAGE_SEND, occasion, request);
}

static bool is_quiet(const struct job *job, const struct event *event)
{
    return event->level == LEVEL_WARN && settings_keep_quiet(&job->model.settings, event->kind);
}

static bool is_wanted(const struct job *job, const struct event *event, enum channel channel)
{
    const struct alert_policy *alerts = &job->manager->policy.alerts;
    enum threshold reached = event->level == LEVEL_ACT   ? THRESHOLD_ACT
                             : event_is_about_run(event) ? THRESHOLD_WARN
                                                         : THRESHOLD_NOTICE;

    /* The owner of a job that is left held must hear of it. */
    return transport_config_for(alerts, &(struct queued_message){.channel = channel}).destination[0] &&
           reached >= (channel == CHANNEL_MAIL ? alerts->mail_level : alerts->webhook_level) &&
           (!action_gate_is_off(job) || event->action > ACTION_FLAG);
}

void dispatch_queue(struct job *job, const struct event *event)
{
    struct event unquoted = *event;
    char occasion[48];

    if (is_quiet(job, event))
        return;
    unquoted.quote[0] = unquoted.file[0] = '\0';
    AUTO_JSON json_t *public = event_encode_alert(&job->model.record, &unquoted);

    TEXT_FORMAT(occasion, "%s %s", event->kind, level_names[event->level]);
    if (event_is_incident(event))
        tell_site(job, event, occasion);
    if (is_wanted(job, event, CHANNEL_MAIL)) {
        json_t *alert = event_encode_alert(&job->model.record, event);

        json_object_set(alert, "public", public);
        add(job, CHANNEL_MAIL, STAGE_ADDRESS, occasion, alert);
    }
    if (is_wanted(job, event, CHANNEL_SLACK))
        add(job, CHANNEL_SLACK, STAGE_GATHER, occasion, json_incref(public));
    if (is_wanted(job, event, CHANNEL_WEBHOOK))
        add(job, CHANNEL_WEBHOOK, STAGE_SEND, occasion, json_incref(public));
}

void dispatch_end(struct job *job)
{
    json_t *request = incident_request(job);

    if (request)
        add(job, CHANNEL_INCIDENT_LOG, STAGE_SEND, "end", request);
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
    AUTO_JSON json_t *alert = event_encode_alert(&job->model.record, event);
    AUTO_FREE char *text = json_dumps(alert, JSON_COMPACT | JSON_REAL_PRECISION(15));
    AUTO_FREE char *input = text ? text_new("%s\n", text) : NULL;

    if (!manager->policy.alerts.command[0] || !input)
        return;
    struct child_spec spec = {
        .argv = ARGV("/bin/sh", "-c", manager->policy.alerts.command),
        .identity = &manager->loop.service,
        .input = input,
        .timeout_s = command_timeout_s,
        .outlives = true,
    };

    child_start(manager->loop.event, &spec, NULL, on_command_done, NULL);
}

static void log_event(const struct job *job, const struct event *event)
{
    const struct record *record = &job->model.record;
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

void dispatch_announce(struct job *job, const struct event *event)
{
    metrics_count(&job->manager->metrics, event);
    log_event(job, event);
    if (!is_quiet(job, event))
        run_command(job, event);
}
