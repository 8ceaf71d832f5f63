#include "common/model/event_text.h"

#include "common/base/text.h"

void event_reason(const struct event *event, char *text, size_t size)
{
    text_set(text, size, event->reason);
    if (event->quote[0])
        text_append(text, size, ": \"%s\"", event->quote);
    if (event->file[0])
        text_append(text, size, " (in %s)", event->file);
}

void event_line(const struct record *record, const struct event *event, bool in_public, char *text,
                size_t size)
{
    char reason[600];

    event_reason(event, reason, sizeof(reason));
    text_format(text, size, "%s: job %s: %s: %s.%s%s%s%s", event->level == LEVEL_WARN ? "warning" : "action",
                record->job, event->kind, in_public ? event->reason : reason, event->response[0] ? " " : "",
                event->response, event->advice[0] ? " " : "", event->advice);
}

json_t *event_encode_alert(const struct record *record, const struct event *event)
{
    AUTO_JSON json_t *details = fields_encode(event_fields, event);
    char reason[600];
    char line[EVENT_LINE_SIZE];

    event_reason(event, reason, sizeof(reason));
    event_line(record, event, false, line, sizeof(line));
    AUTO_JSON json_t *alert = json_pack(
        "{s:i, s:s, s:I, s:s, s:I, s:s, s:s, s:s, s:s, s:o, s:o}", "version", 1, "cluster", record->cluster,
        "job_id", (json_int_t)record->job_id, "job", record->job, "restart", (json_int_t)record->restart,
        "node", record->node, "user", record->user, "job_name", record->job_name, "workload",
        record->workload, "reason", json_from_text(reason), "message", json_from_text(line));

    return json_object_update_missing(alert, details) < 0 ? NULL : json_incref(alert);
}

void rerun_note(const struct record *previous, char *text, size_t size)
{
    const struct event *event = NULL;
    char reason[600];

    text[0] = '\0';
    for (size_t i = 0; i < previous->event_count && !event; i++)
        if (previous->events[i].action > ACTION_FLAG)
            event = &previous->events[i];
    if (!event)
        return;
    event_reason(event, reason, sizeof(reason));
    text_format(text, size, "this is a rerun: attempt %lld on %s was %s for %s: %s.",
                (long long)previous->restart + 1, previous->node,
                event->action == ACTION_CANCEL   ? "cancelled"
                : event->action == ACTION_SIGNAL ? "sent a signal"
                                                 : "requeued",
                event->kind, reason);
    if (previous->kept_count)
        text_append(text, size, " Its output is kept in %s%s.", previous->kept[0].text,
                    previous->kept_count > 1 ? " and others" : "");
    text_append(text, size, " Details: prebench report %s", previous->job);
}

const char *event_remedy(const struct event *event)
{
    static const char *const remedies[][2] = {
        {"stalled",
         "Read the end of the job's output, to see where it stopped. If the job was only quiet, give it a "
         "longer --prebench-stall."},
        {"looping", "Change the input so that the calculation can get further. If the repeated lines do mean "
                    "progress, describe them with --prebench-progress."},
        {"diverged",
         "Look for the first error or NaN in the job's output. For NaN, check the starting point, the time "
         "step or the learning rate."},
        {"overrun", "Submit the job again. If it has more work than its earlier runs, give it a new "
                    "--prebench-workload or a longer --prebench-expect."},
        {"slow", "Check that the job has as many cores as it uses, and that it does not share them."},
        {"plateau", "Check in the job's output whether the calculation can still converge."},
        {"flood", "Make the program print less, and check your quota."},
        {"startup", "Check that the image can be loaded. If it only needs longer, raise --prebench-startup."},
        {"time_limit", "Submit the job with a longer --time."},
    };

    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (text_equal(remedies[i][0], event->kind))
            return remedies[i][1];
    return "";
}

bool event_is_about_run(const struct event *event)
{
    return event->level == LEVEL_ACT || event_remedy(event)[0];
}
