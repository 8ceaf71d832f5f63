#include "watchdogd/helper/follow.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>

#include "common/base/pages.h"
#include "common/ipc/packet.h"
#include "common/store/store_sync.h"
#include "watchdogd/observe/observer.h"
#include "watchdogd/observe/timeline.h"

enum { SYNC_STACK_BYTES = 1 << 20, LAZY_BYTES = 40 * 1024, LOOKS_PER_TIDYING = 6 };

struct errand {
    int socket;
    char *stack;
    pthread_t thread;
    struct packet packet; /* empty unless the thread has still to be joined */
};

struct follower {
    int socket;
    struct target target;
    struct observer observer;
    struct timeline timeline;
    json_t *files; /* as the daemon last heard of them */
    size_t tidied_at;
    bool settled; /* its job is no longer young */
    struct errand errand;
};

/* Its large frame must be gone by the time the stack is tidied. */
__attribute__((noinline)) static int look(struct follower *follower, const struct packet *packet)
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
    observer_poll(observer, target, &observation);
    for (size_t i = 0; i < json_array_size(lines); i++)
        observer_say(observer, target, json_string_value(json_array_get(lines, i)));
    /* Between surveys the list of its processes is out of date. */
    timeline_poll(&follower->timeline,
                  observer->glance.since_survey ? &(struct process_set){0} : &observer->processes,
                  observer->files.tracker, target->now_s);
    AUTO_JSON json_t *files = observer_list_files(observer);
    AUTO_JSON json_t *news =
        json_pack("{s:O*, s:o*}", "files", json_equal(files, follower->files) ? NULL : files, "history",
                  json_is_true(json_object_get(more, "history"))
                      ? timeline_encode(&follower->timeline, target->allocation.cpus, &observer->files)
                      : NULL);

    r = packet_send(follower->socket, PACKET_LOOK,
                    (struct packet_part[]){{observation_fields, &observation}, {0}},
                    json_object_size(news) ? news : NULL);
    json_decref(follower->files);
    follower->files = json_incref(files);
    return r;
}

static void *sync_and_answer(void *context)
{
    struct errand *errand = context;
    struct sync_request request = {.publish = false};
    struct sync_result result = {.has_baseline = false};
    AUTO_FREE struct record *record = calloc(1, sizeof(*record));
    struct packet_part parts[] = {{sync_request_fields, &request}, {record_fields, record}, {0}};
    struct error error = {"the request is damaged"};
    AUTO_JSON json_t *more = NULL;
    int r = record ? packet_read(&errand->packet, parts, &more) : fail_memory(&error);

    if (r == 0)
        r = sync_with_store(&request, record, &result, &error);
    AUTO_JSON json_t *failure = r < 0 ? json_pack("{s:o}", "error", json_from_text(error.text)) : NULL;

    if (request.publish)
        malloc_trim(0);
    packet_send(errand->socket, PACKET_SYNC, (struct packet_part[]){{sync_result_fields, &result}, {0}},
                failure);
    return NULL;
}

/* Without `wait`, an errand that is still under way is left to go on. */
static void end_errand(struct errand *errand, bool wait)
{
    if (!errand->packet.data || (wait ? pthread_join : pthread_tryjoin_np)(errand->thread, NULL) != 0)
        return;
    packet_free(&errand->packet);
    madvise(errand->stack, SYNC_STACK_BYTES, MADV_DONTNEED);
}

/* In a thread of its own, a store that hangs holds up no look. Takes the packet. */
static int start_errand(struct errand *errand, struct packet *packet)
{
    pthread_attr_t attributes;

    /* The daemon asks again only once it has the last answer. */
    end_errand(errand, true);
    errand->packet = *packet;
    *packet = (struct packet){0};
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, errand->stack, SYNC_STACK_BYTES);
    int failure = pthread_create(&errand->thread, &attributes, sync_and_answer, errand);

    pthread_attr_destroy(&attributes);
    return -failure;
}

/* The C library would keep the used part of a stack of its own making. Below it lies a guard. */
static char *make_stack(void)
{
    char *region =
        mmap(NULL, 2 * (size_t)SYNC_STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

    if (region == MAP_FAILED ||
        mprotect(region + SYNC_STACK_BYTES, SYNC_STACK_BYTES, PROT_READ | PROT_WRITE) < 0)
        return NULL;
    return region + SYNC_STACK_BYTES;
}

/* There is a follower for each job, so none may sit on what it needed for a moment. */
static void tidy(struct follower *follower)
{
    struct tracker *tracker = follower->observer.files.tracker;
    size_t polls = follower->observer.files.polls;

    end_errand(&follower->errand, false);
    if (!follower->settled && !follower->target.young) {
        follower->settled = true;
        pages_drop_zeros(follower, sizeof(*follower));
        pages_drop_zeros(tracker, sizeof(*tracker));
        for (size_t i = 0; i < tracker->count; i++)
            pages_drop_zeros(tracker->streams[i], sizeof(*tracker->streams[i]));
        pages_drop_unused();
    }
    if (follower->observer.glance.since_survey == 0 && polls >= follower->tidied_at + LOOKS_PER_TIDYING) {
        follower->tidied_at = polls;
        pages_drop_unused();
    }
}

int follow_serve(int socket)
{
    static struct follower follower;

    follower.socket = follower.errand.socket = socket;
    follower.errand.stack = make_stack();
    int r = follower.errand.stack ? 0 : -ENOMEM;

    mallopt(M_ARENA_MAX, 1);
    /* Large tables then get pages of their own, which cost nothing until they are used. */
    mallopt(M_MMAP_THRESHOLD, LAZY_BYTES);
    mallopt(M_TOP_PAD, 0);
    while (r == 0) {
        CLEANUP(packet_free) struct packet packet = {0};

        r = packet_receive(socket, &packet);
        if (r == 0 && packet.type == PACKET_SYNC)
            r = start_errand(&follower.errand, &packet);
        else if (r == 0 && (r = look(&follower, &packet)) == 0)
            tidy(&follower);
    }
    observer_free(&follower.observer);
    timeline_release(&follower.timeline);
    json_decref(follower.files);
    return r == -EPIPE || r == -ECONNRESET ? EXIT_SUCCESS : EXIT_FAILURE;
}
