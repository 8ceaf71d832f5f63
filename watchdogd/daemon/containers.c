#include "watchdogd/daemon/containers.h"

#include "watchdogd/loop/log.h"

/* A container's layer can hold very many files. */
static const double removal_max_s = 600;

static void on_done(void *context, struct child_result *result)
{
    json_decref(helper_reply(result));
    if (result->code < 0)
        log_write(LOG_WARNING, "a step's containers may be left behind: %s", result->error.text);
}

int containers_receive(struct manager *manager, const json_t *message, struct error *error)
{
    CLEANUP(identity_free) struct identity identity = {0};
    int r = identity_decode(&identity, json_object_get(message, "identity"), error);

    if (r == 0)
        helper_request(manager, &identity, "containers", json_deep_copy(message), removal_max_s, NULL,
                       on_done, NULL);
    return r;
}
