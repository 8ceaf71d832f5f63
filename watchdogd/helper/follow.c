#include "watchdogd/helper/follow.h"

#include <malloc.h>
#include <pthread.h>

#include "common/pages.h"
#include "watchdogd/follow/observer.h"
#include "watchdogd/helper/packet.h"
#include "watchdogd/helper/sync.h"

enum { SYNC_STACK_BYTES = 1 << 20, LAZY_BYTES = 40 * 1024, LOOKS_PER_TIDYING = 6 };

struct follower {
    int socket;
    struct target target;
    struct observer observer;
    json_t *files; /* as the daemon last heard of them */
    size_t tidied_at;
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
    AUTO_FREE struct record *record = calloc(1, sizeof(*record));
    struct error error = {"the request is damaged"};
    AUTO_JSON json_t *more = NULL;

    int r = !record ? fail_memory(&error)
                    : packet_read(&errand->packet,
                                  (struct packet_part[]){
                                      {sync_request_fields, &request}, {record_fields, record}, {0}},
                                  &more);

    if (r == 0)
        r = sync_with_store(&request, record, &result, &error);
    AUTO_JSON json_t *failure = r < 0 ? json_pack("{s:o}", "error", json_from_text(error.text)) : NULL;

    if (request.publish)
        malloc_trim(0);
    packet_send(errand->socket, PACKET_SYNC, (struct packet_part[]){{sync_result_fields, &result}, {0}},
                failure);
}

static void *run_errand(void *context)
{
    struct errand *errand = context;

    sync_and_answer(errand);
    packet_free(&errand->packet);
    free(errand);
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

/* There is a follower for each job, so none may sit on what it needed for a moment. */
static void tidy(struct follower *follower)
{
    size_t looks = follower->observer.files.looks;

    if (looks == 1)
        pages_drop_zeros(follower, sizeof(*follower));
    if (follower->observer.glance.since_survey == 0 && looks >= follower->tidied_at + LOOKS_PER_TIDYING) {
        follower->tidied_at = looks;
        malloc_trim(0);
    }
}

int follow_serve(int socket)
{
    static struct follower follower;
    int r = 0;

    follower.socket = socket;
    mallopt(M_ARENA_MAX, 1);
    /* Large tables then get pages of their own, which cost nothing until they are used. */
    mallopt(M_MMAP_THRESHOLD, LAZY_BYTES);
    mallopt(M_TOP_PAD, 0);
    while (r == 0) {
        CLEANUP(packet_free) struct packet packet = {0};

        r = packet_receive(socket, &packet);
        if (r == 0 && packet.type == PACKET_SYNC)
            r = start_errand(socket, &packet);
        else if (r == 0 && (r = look(&follower, &packet)) == 0)
            tidy(&follower);
    }
    observer_free(&follower.observer);
    json_decref(follower.files);
    return r == -EPIPE || r == -ECONNRESET ? EXIT_SUCCESS : EXIT_FAILURE;
}
