#include "watchdogd/helper/follow.h"

#include <malloc.h>
#include <pthread.h>

#include "watchdogd/follow/observer.h"
#include "watchdogd/helper/packet.h"
#include "watchdogd/helper/sync.h"

enum { SYNC_STACK_BYTES = 1 << 20 };

struct follower {
    int socket;
    struct target target;
    struct observer observer;
    json_t *files; /* as the daemon last heard of them */
};

struct errand {
    int socket;
    struct packet packet;
};

static int look(struct follower *follower, const struct packet *packet)
{
    struct observer *observer = &follower->observer;
    struct target *target = &follower->target;
    struct observation observation;
    AUTO_JSON json_t *more = NULL;
    int r = packet_read(packet, (struct packet_part[]){{target_fields, target}, {0}}, &more);
    const json_t *known = json_object_get(more, "files");
    const json_t *lines = json_object_get(more, "say");

    if (r < 0 || (!observer->files.tracker && (r = observer_init(observer, target)) < 0))
        return r;
    for (size_t i = 0; i < json_array_size(known); i++) {
        AUTO_FREE char *path = json_to_bytes(json_array_get(known, i));

        if (path)
            observer_adopt(observer, target, path);
    }
    observer_look(observer, target, &observation);
    for (size_t i = 0; i < json_array_size(lines); i++)
        observer_say(observer, target, json_string_value(json_array_get(lines, i)));
    AUTO_JSON json_t *files = observer_list_files(observer);

    r = packet_send(follower->socket, PACKET_LOOK,
                    (struct packet_part[]){{observation_fields, &observation}, {0}},
                    json_equal(files, follower->files) ? NULL : files);
    json_decref(follower->files);
    follower->files = json_incref(files);
    return r;
}

static void sync_and_answer(const struct errand *errand)
{
    struct sync_request request = {.publish = false};
    struct sync_result result = {.has_baseline = false};
    struct record record;
    struct error error = {"the request is damaged"};
    AUTO_JSON json_t *more = NULL;

    record_init(&record);
    int r = packet_read(
        &errand->packet,
        (struct packet_part[]){{sync_request_fields, &request}, {record_fields, &record}, {0}}, &more);

    if (r == 0)
        r = sync_with_store(&request, &record, &result, &error);
    AUTO_JSON json_t *failure = r < 0 ? json_pack("{s:o}", "error", json_from_text(error.text)) : NULL;

    packet_send(errand->socket, PACKET_SYNC, (struct packet_part[]){{sync_result_fields, &result}, {0}},
                failure);
}

static void *run_errand(void *context)
{
    struct errand *errand = context;

    sync_and_answer(errand);
    packet_free(&errand->packet);
    free(errand);
    /* There is a follower for each job, so none may sit on what it needed for a moment. */
    malloc_trim(0);
    return NULL;
}

/* In a thread of its own, a store that hangs holds up no look. Takes the packet. */
static int start_errand(int socket, struct packet *packet)
{
    struct errand *errand = malloc(sizeof(*errand));
    pthread_attr_t attributes;
    pthread_t thread;

    if (!errand)
        return -ENOMEM;
    *errand = (struct errand){socket, *packet};
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, SYNC_STACK_BYTES);
    int failure = pthread_create(&thread, &attributes, run_errand, errand);

    pthread_attr_destroy(&attributes);
    if (failure)
        free(errand);
    else
        *packet = (struct packet){0};
    return -failure;
}

int follow_serve(int socket)
{
    static struct follower follower;
    int r = 0;

    follower.socket = socket;
    mallopt(M_ARENA_MAX, 1);
    while (r == 0) {
        CLEANUP(packet_free) struct packet packet = {0};

        r = packet_receive(socket, &packet);
        if (r == 0)
            r = packet.type == PACKET_SYNC ? start_errand(socket, &packet) : look(&follower, &packet);
    }
    observer_free(&follower.observer);
    json_decref(follower.files);
    return r == -EPIPE || r == -ECONNRESET ? EXIT_SUCCESS : EXIT_FAILURE;
}
