#include "watchdogd/cluster/cluster_request.h"

#include "common/store/node_records.h"
#include "common/store/off_switch.h"
#include "watchdogd/cluster/brake.h"
#include "watchdogd/cluster/incident_log.h"
#include "watchdogd/cluster/mail_digest.h"

struct cluster_request {
    const char *store;
    const json_t *request;
    json_t *reply;
};

static int read_switch(const struct cluster_request *call, const json_t *service_user, struct error *error)
{
    struct off_switch state;
    int r = json_is_string(service_user)
                ? off_switch_read(call->store, json_string_value(service_user), &state, error)
                : -EBADMSG;

    return r < 0 ? r : json_object_set_new(call->reply, "switch", fields_encode(off_switch_fields, &state));
}

static int mark_stall(const struct cluster_request *call, const json_t *object, struct error *error)
{
    struct stall stall = {0};
    int r = fields_decode(stall_fields, object, &stall, error);

    return r < 0 ? r : brake_mark(call->store, &stall, error);
}

static int count_stalls(const struct cluster_request *call, const json_t *object, struct error *error)
{
    struct stall own = {0};
    bool holds = false;
    int r = fields_decode(stall_fields, object, &own, error);

    if (r == 0)
        r = brake_holds(call->store, &own, json_integer_value(json_object_get(object, "jobs")),
                        json_number_value(json_object_get(object, "window_s")), &holds, error);
    return r < 0 ? r : json_object_set_new(call->reply, "braked", json_boolean(holds));
}

static int file_incident(const struct cluster_request *call, const json_t *object, struct error *error)
{
    struct incident_entry one = {0};
    int r = fields_decode(incident_entry_fields, object, &one, error);

    return r < 0 ? r : incident_log_file(call->store, &one, error);
}

static int gather(const struct cluster_request *call, const json_t *object, struct error *error)
{
    struct mail_digest_request digest = {0};
    int r = fields_decode(mail_digest_request_fields, object, &digest, error);
    AUTO_CLOSE int parent = r < 0 ? r : site_dir_make(call->store, "digests", 0700, error);

    return parent < 0 ? parent
                      : mail_digest_gather(parent, &digest, json_object_get(call->request, "event"),
                                           call->reply, error);
}

int cluster_serve(const json_t *request, json_t *reply, struct error *error)
{
    static const struct {
        const char *key;
        int (*run)(const struct cluster_request *call, const json_t *value, struct error *error);
    } parts[] = {{"switch", read_switch},
                 {"stall", mark_stall},
                 {"brake", count_stalls},
                 {"case", file_incident},
                 {"bundle", gather}};
    AUTO_FREE char *store = json_to_bytes(json_object_get(request, "store"));
    int r = store ? 0 : -EBADMSG;

    for (size_t i = 0; i < COUNT_OF(parts) && r == 0; i++) {
        const json_t *value = json_object_get(request, parts[i].key);

        if (value)
            r = parts[i].run(&(struct cluster_request){store, request, reply}, value, error);
    }
    return r;
}
