#include "watchdogd/helper/follow.h"

#include <malloc.h>

#include "common/base/text.h"
#include "common/ipc/message.h"
#include "watchdogd/observe/observer.h"
#include "watchdogd/observe/private_mounts.h"
#include "watchdogd/observe/timeline.h"

struct follower {
    struct target target;
    bool resolved; /* the target's paths lead into the job's private folders, if it has any */
    struct observer observer;
    struct timeline timeline;
    /* As the daemon last heard of them. `files` is NULL until the first answer. */
    struct observation observation;
    json_t *files;
};

/* `known` has the files that an earlier follower had found. */
static int observe(struct follower *follower, const json_t *known, struct observation *observation)
{
    struct observer *observer = &follower->observer;
    int r = observer->files.tracker ? 0 : observer_init(observer, &follower->target);

    if (r < 0)
        return r;
    for (size_t i = 0; i < json_array_size(known); i++) {
        AUTO_FREE char *path = json_to_bytes(json_array_get(known, i));

        if (path)
            observer_adopt(observer, &follower->target, path);
    }
    observer_poll(observer, &follower->target, observation);
    return 0;
}

/* Returns whether the poll has read the node's files in place of the job's. All that it read is then
 * forgotten. */
static bool enter_private_folders(struct follower *follower)
{
    if (follower->resolved || !follower->target.directory[0] || follower->target.last)
        return false;
    int changed = private_mounts_resolve(&follower->target, &follower->observer.processes);

    follower->resolved = changed >= 0;
    if (changed <= 0)
        return false;
    observer_free(&follower->observer);
    follower->observer = (struct observer){0};
    return true;
}

static int answer_poll(struct follower *follower, const json_t *request, int socket)
{
    struct observer *observer = &follower->observer;
    struct target *target = &follower->target;
    struct observation observation;
    const json_t *known = json_object_get(request, "files");
    const json_t *lines = json_object_get(request, "say");
    const json_t *changes = json_object_get(request, "target");
    int r = fields_decode(target_fields, changes, target, NULL);
    size_t said = 0;

    follower->resolved &= !json_object_get(changes, "watch");
    if (r < 0 || (r = observe(follower, known, &observation)) < 0 ||
        (enter_private_folders(follower) && (r = observe(follower, known, &observation)) < 0))
        return r;
    while (said < json_array_size(lines) &&
           observer_say(observer, target, json_string_value(json_array_get(lines, said))) == 0)
        said++;
    /* Measuring a job's resources for its timeline costs as much as the rest of a poll. */
    bool measures = observer_is_thorough(observer, target) && !target->brief;

    timeline_poll(&follower->timeline, measures ? &observer->processes : &(struct process_set){0},
                  observer->files.tracker, target->now_s);
    timeline_note_gpus(&follower->timeline, &observer->gpus, target->now_s);
    json_t *files = observer_list_files(observer);
    AUTO_JSON json_t *answer =
        json_pack("{s:o, s:O*, s:o*}", "observation",
                  fields_encode_changes(observation_fields, &observation,
                                        follower->files ? &follower->observation : NULL),
                  "files", json_equal(files, follower->files) ? NULL : files, "history",
                  json_is_true(json_object_get(request, "history"))
                      ? timeline_encode(&follower->timeline, target->allocation.cpus, &observer->files)
                      : NULL);

    if (said < json_array_size(lines))
        json_object_set_new(answer, "unsaid", json_integer((json_int_t)(json_array_size(lines) - said)));
    if (observer->abandoned)
        json_object_set_new(answer, "abandoned", observer->abandoned);
    observer->abandoned = NULL;
    json_decref(follower->files);
    follower->files = files;
    follower->observation = observation;
    return message_send(socket, "observed", answer);
}

int follow_serve(int socket, json_t **filing)
{
    static struct follower follower;
    int r = 0;

    while (r == 0 && !*filing) {
        AUTO_JSON json_t *request = NULL;

        r = message_receive(socket, &request, NULL);
        if (r == 0 && text_equal(json_text_at(request, "type"), "file"))
            *filing = json_incref(request);
        else if (r == 0)
            r = answer_poll(&follower, request, socket);
        /* Those polls need the most memory, and there is a follower for each job. */
        if (observer_is_thorough(&follower.observer, &follower.target) && !follower.target.brief)
            malloc_trim(0);
    }
    observer_free(&follower.observer);
    timeline_release(&follower.timeline);
    json_decref(follower.files);
    return r == 0 || r == -EPIPE || r == -ECONNRESET ? EXIT_SUCCESS : EXIT_FAILURE;
}
