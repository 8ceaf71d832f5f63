#include "watchdogd/daemon/containers.h"

#include "watchdogd/loop/log.h"
#include "watchdogd/observe/container_cleanup.h"

enum { WAITING_MAX = 1024 };
/* The helper keeps the deadline itself, and then needs time to kill what is left. */
static const double timeout_s = CONTAINER_CLEANUP_MAX_S + 60;

/* A user's clean-ups take turns. Each ends by killing the pause process that its Podman started, which
 * another could be using. */
struct turns {
    LIST_ENTRY(turns) link;
    struct manager *manager;
    uid_t uid;
    json_t *waiting;
};

static LIST_HEAD(, turns) users;

static void on_done(void *context, struct child_result *result);

/* The helper starts as root, so that it can confine Podman. */
static void start_next(struct turns *turns)
{
    json_t *request = json_incref(json_array_get(turns->waiting, 0));

    if (request) {
        json_array_remove(turns->waiting, 0);
        json_object_set_new(request, "podman", json_from_bytes(turns->manager->policy.podman));
        helper_request(&turns->manager->loop, NULL, "containers", request, timeout_s, NULL, on_done, turns);
    } else {
        LIST_REMOVE(turns, link);
        json_decref(turns->waiting);
        free(turns);
    }
}

static void on_done(void *context, struct child_result *result)
{
    json_decref(helper_reply(result));
    if (result->code < 0)
        log_write(LOG_WARNING, "a step's containers may be left behind: %s", result->error.text);
    start_next(context);
}

int containers_receive(struct manager *manager, const json_t *message, struct error *error)
{
    CLEANUP(identity_free) struct identity identity = {0};
    struct turns *turns = NULL;
    int r = identity_decode(&identity, json_object_get(message, "identity"), error);

    if (r < 0)
        return r;
    LIST_FOREACH (turns, &users, link)
        if (turns->uid == identity.uid)
            return json_array_size(turns->waiting) < WAITING_MAX
                       ? json_array_append_new(turns->waiting, json_deep_copy(message))
                       : fail(error, -EBUSY, "too many clean-ups of this user's containers are waiting");
    if (!(turns = malloc(sizeof(*turns))))
        return fail_memory(error);
    *turns = (struct turns){
        .manager = manager, .uid = identity.uid, .waiting = json_pack("[o]", json_deep_copy(message))};
    LIST_INSERT_HEAD(&users, turns, link);
    start_next(turns);
    return 0;
}

void containers_clean_up(struct manager *manager, const struct identity *identity, json_t *abandoned)
{
    AUTO_JSON json_t *request =
        abandoned ? json_pack("{s:o, s:O}", "identity", identity_encode(identity), "abandoned", abandoned)
                  : NULL;

    if (request)
        containers_receive(manager, request, NULL);
}
