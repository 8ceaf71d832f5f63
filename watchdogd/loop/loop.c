#include "watchdogd/loop/loop.h"

#include "common/base/fields.h"
#include "common/base/text.h"

static const double flush_timeout_s = 30;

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
    char path[128];

    TEXT_FORMAT(path, "/dev/stdin/%s", name);
    struct child_spec spec = {.argv = ARGV("sync", path, "/dev/stdin/."),
                              .input_fd = dir,
                              .timeout_s = flush_timeout_s,
                              .outlives = true};

    child_start(loop->event, &spec, slot, done, context);
}
