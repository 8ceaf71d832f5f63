/* prebench-helper: does for the daemon all that touches a user's files. It is started with that user's uid
 * and gid, or takes them itself.
 *
 * `follow` answers each message on standard input, a socket, until that closes. Every other request reads one
 * JSON object from standard input and writes one, which has "error" if it failed. */
#include <limits.h>
#include <sys/prctl.h>

#include "common/base/text.h"
#include "common/config/policy.h"
#include "common/store/store.h"
#include "common/store/store_root.h"
#include "common/store/store_sync.h"
#include "watchdogd/cluster/cluster_request.h"
#include "watchdogd/helper/confine.h"
#include "watchdogd/helper/follow.h"
#include "watchdogd/helper/save_output.h"
#include "watchdogd/helper/signal_script.h"
#include "watchdogd/observe/container_cleanup.h"
#include "watchdogd/report/page.h"

static int serve_sync(const json_t *request, json_t *reply, struct error *error)
{
    AUTO_FREE char *root = json_to_bytes(json_object_get(request, "store"));
    const json_t *syncs = json_object_get(request, "syncs");
    json_t *results = json_array();

    json_object_set_new(reply, "syncs", results);
    for (size_t i = 0; i < json_array_size(syncs); i++) {
        struct sync_request sync = {.publish = false};
        struct sync_result result;
        struct record record;

        if (!root || fields_decode(sync_request_fields, json_array_get(syncs, i), &sync, error) < 0 ||
            record_decode(&record, json_object_get(json_array_get(syncs, i), "record"), error) < 0)
            return -EBADMSG;
        int r = sync_with_store(root, json_text_at(request, "service_user"), &sync, &record, &result, error);

        json_array_append_new(results, fields_encode(sync_result_fields, &result));
        if (r < 0)
            json_object_set_new(json_array_get(results, i), "error", json_from_text(error->text));
    }
    return 0;
}

static int serve_file(const json_t *request, json_t *reply, struct error *error)
{
    AUTO_FREE char *root = json_to_bytes(json_object_get(request, "store"));
    struct record record;

    if (!root || record_decode(&record, json_object_get(request, "record"), error) < 0)
        return -EBADMSG;
    AUTO_CLOSE int folder = store_open(root, true, error);

    int r = folder < 0 ? folder : store_put_ended(folder, &record, error);

    if (r == 0)
        explain_end(folder, &record, json_object_get(request, "history"));
    return r;
}

static int serve_make_store(const json_t *request, json_t *reply, struct error *error)
{
    AUTO_FREE char *root = json_to_bytes(json_object_get(request, "store"));

    return root ? store_root_make(root, error) : -EBADMSG;
}

static int serve_save_output(const json_t *request, json_t *reply, struct error *error)
{
    const json_t *files = json_object_get(request, "files");
    json_t *kept = json_array();
    int result = 0;

    json_object_set_new(reply, "kept", kept);
    for (size_t i = 0; i < json_array_size(files); i++) {
        AUTO_FREE char *path = json_to_bytes(json_array_get(files, i));
        char copy[PATH_MAX + 32];
        struct error cause;
        int r = !path ? -ENOENT
                      : save_output(path, json_text_at(request, "run"),
                                    json_integer_value(json_object_get(request, "attempt")),
                                    json_integer_value(json_object_get(request, "limit")), copy, sizeof(copy),
                                    &cause);

        if (r == 0)
            json_array_append_new(kept, json_from_text(copy));
        else if (r != -ENOENT)
            result = fail(error, r, "%s", cause.text);
    }
    return result;
}

/* Names the user, and those of "groups" that the user is in. */
static int serve_identify(const json_t *request, json_t *reply, struct error *error)
{
    const json_t *groups = json_object_get(request, "groups");
    AUTO_FREE struct section *sections = calloc(json_array_size(groups) + 1, sizeof(*sections));
    struct policy policy = {.sections = sections, .section_count = json_array_size(groups)};
    CLEANUP(identity_free) struct identity identity = {0};
    struct subject subject;

    if (!sections || identity_decode(&identity, json_object_get(request, "identity"), error) < 0)
        return -EBADMSG;
    for (size_t i = 0; i < policy.section_count; i++) {
        sections[i].scope = SCOPE_GROUP;
        TEXT_SET(sections[i].name, json_string_value(json_array_get(groups, i)));
    }
    subject_name_user(&subject, identity.uid);
    policy_identify(&policy, identity.uid, identity.groups, identity.group_count, &subject);
    json_object_set_new(reply, "user", json_from_text(subject.user));
    return json_object_set_new(reply, "groups", json_from_text(subject.groups));
}

/* A user's own settings can make Podman run any program. */
static int serve_containers(const json_t *request, json_t *reply, struct error *error)
{
    CLEANUP(identity_free) struct identity identity = {0};
    int r = identity_decode(&identity, json_object_get(request, "identity"), error);

    if (r < 0 || (r = confine(&identity, CONTAINER_CLEANUP_MAX_S, error)) < 0)
        return r;
    return container_cleanup_serve(request, error);
}

/* Takes over `given`. */
static int run_request(int (*command)(const json_t *, json_t *, struct error *), json_t *given)
{
    AUTO_JSON json_t *request = given;
    AUTO_JSON json_t *reply = json_object();
    struct error error = {"the request is damaged"};

    if (!request || command(request, reply, &error) < 0)
        json_object_set_new(reply, "error", json_from_text(error.text));
    return json_dumpf(reply, stdout, JSON_COMPACT) < 0 || fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int follow(void)
{
    json_t *filing = NULL;
    int status = follow_serve(STDIN_FILENO, &filing);

    return filing ? run_request(serve_file, filing) : status;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(const json_t *request, json_t *reply, struct error *error);
    } requests[] = {{"sync", serve_sync},
                    {"file", serve_file},
                    {"make-store", serve_make_store},
                    {"site", cluster_serve},
                    {"containers", serve_containers},
                    {"explain", serve_explain},
                    {"identify", serve_identify},
                    {"signal", signal_script_serve},
                    {"keep", serve_save_output}};

    /* A user who could trace it could run anything here, outside any job. */
    prctl(PR_SET_DUMPABLE, 0);
    /* Started by descriptor, it would be named after that number. */
    prctl(PR_SET_NAME, "prebench-helper");
    if (argc == 2 && text_equal(argv[1], "follow"))
        return follow();
    for (size_t i = 0; argc == 2 && i < COUNT_OF(requests); i++)
        if (text_equal(argv[1], requests[i].name))
            return run_request(requests[i].run, json_loadf(stdin, 0, NULL));
    fputs("prebench-helper is started by prebench-watchdogd, and is not for direct use\n", stderr);
    return 2;
}
