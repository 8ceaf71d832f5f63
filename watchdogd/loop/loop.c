#include "watchdogd/loop/loop.h"

#include "common/base/fields.h"
#include "common/base/text.h"

static const double flush_timeout_s = 30, slurm_timeout_s = 30;

void helper_request(const struct loop *loop, const struct identity *identity, const char *name,
                    json_t *request, double timeout_s, struct child **slot, child_done *done, void *context)
{
    json_object_set_new(request, "store", json_from_bytes(loop->policy->store));
    AUTO_FREE char *input = json_dumps(request, JSON_COMPACT);
    struct child_spec spec = {
        .argv = ARGV("prebench-helper", name),
        .program = loop->helper,
        .identity = identity,
        .input = input,
        .timeout_s = timeout_s,
    };

    json_decref(request);
    child_start(loop->event, &spec, slot, done, context);
}

json_t *helper_reply(struct child_result *result)
{
    json_t *reply = result->code == 0 ? json_loads(result->output, 0, NULL) : NULL;

    if (result->code == 0 && !reply)
        result->code = fail(&result->error, -EBADMSG, "the helper's reply is damaged");
    if (json_object_get(reply, "error"))
        result->code = fail(&result->error, -EIO, "%s", json_text_at(reply, "error"));
    return reply;
}

void flush_file(const struct loop *loop, int dir, const char *name, struct child **slot, child_done *done,
                void *context)
{
    struct child_spec spec = {
        .argv = ARGV("sync", "--", name, "."), .dir = dir, .timeout_s = flush_timeout_s, .outlives = true};

    child_start(loop->event, &spec, slot, done, context);
}

static void start_slurm(sd_event *event, enum slurm_command command, const char *const *arguments,
                        struct child_spec spec, struct child **slot, child_done *done, void *context)
{
    CLEANUP(wordlist_free) struct wordlist line = {0};

    slurm_command_line(&line, command, arguments);
    /* A command that lacks a word could mean something else. An empty name cannot be started. */
    spec.argv = line.failed ? ARGV("", "") : (const char *const *)line.word;
    spec.timeout_s = slurm_timeout_s;
    child_start(event, &spec, slot, done, context);
}

void slurm_child_start(sd_event *event, enum slurm_command command, const char *const *arguments,
                       const struct identity *identity, struct child **slot, child_done *done, void *context)
{
    start_slurm(event, command, arguments, (struct child_spec){.identity = identity}, slot, done, context);
}

void slurm_child_query(sd_event *event, int64_t job_id, char separator[SEPARATOR_SIZE], struct child **slot,
                       child_done *done, void *context)
{
    char format[FORMAT_SIZE];
    char id[24];

    job_info_format(separator, format);
    TEXT_FORMAT(id, "%lld", (long long)job_id);
    start_slurm(event, SLURM_QUERY_JOB, ARGUMENTS(id), (struct child_spec){.variable = format}, slot, done,
                context);
}
