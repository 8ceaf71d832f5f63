#include "watchdogd/daemon/containers.h"

#include "watchdogd/loop/log.h"
#include "watchdogd/observe/container_cleanup.h"

/* The helper keeps the deadline itself, and then needs time to kill what is left. */
static const double timeout_s = CONTAINER_CLEANUP_MAX_S + 60;

static void on_done(void *context, struct child_result *result)
{
    json_decref(helper_reply(result));
    if (result->code < 0)
        log_write(LOG_WARNING, "a step's containers may be left behind: %s", result->error.text);
}

/* The helper starts as root, so that it can confine Podman. Takes the request. */
static void start(struct manager *manager, json_t *request)
{
    json_object_set_new(request, "podman", json_from_bytes(manager->policy.podman));
    helper_request(manager, NULL, "containers", request, timeout_s, NULL, on_done, NULL);
}

int containers_receive(struct manager *manager, const json_t *message, struct error *error)
{
    start(manager, json_deep_copy(message));
    return 0;
}

void containers_clean_up(struct manager *manager, const struct identity *identity, json_t *abandoned)
{
    if (abandoned)
        start(manager,
              json_pack("{s:o, s:O}", "identity", identity_encode(identity), "abandoned", abandoned));
}
