#include "watchdogd/cluster/cluster_request.h"

#include "common/store/node_records.h"
#include "common/store/off_switch.h"
#include "watchdogd/cluster/brake.h"
#include "watchdogd/cluster/incident_log.h"
#include "watchdogd/cluster/mail_digest.h"

static int read_switch(const char *store, const char *service_user, json_t *reply, struct error *error)
{
    struct off_switch state;
    int r = service_user ? off_switch_read(store, service_user, &state, error) : -EBADMSG;

    return r < 0 ? r : json_object_set_new(reply, "switch", fields_encode(off_switch_fields, &state));
}

static int count_stalls(const char *store, const json_t *object, json_t *reply, struct error *error)
{
    struct stall own = {0};
    bool holds = false;
    int r = fields_decode(stall_fields, object, &own, error);

    if (r == 0)
        r = brake_holds(store, &own, json_integer_value(json_object_get(object, "jobs")),
                        json_number_value(json_object_get(object, "window_s")), &holds, error);
    return r < 0 ? r : json_object_set_new(reply, "braked", json_boolean(holds));
}

static int gather(const char *store, const json_t *object, const json_t *event, json_t *reply,
                  struct error *error)
{
    struct mail_digest_request digest = {0};
    int r = fields_decode(mail_digest_request_fields, object, &digest, error);
    AUTO_CLOSE int parent = r < 0 ? r : site_dir_make(store, "digests", 0700, error);

    return parent < 0 ? parent : mail_digest_gather(parent, &digest, event, reply, error);
}

int cluster_serve(const json_t *request, json_t *reply, struct error *error)
{
    AUTO_FREE char *store = json_to_bytes(json_object_get(request, "store"));
    const json_t *part = NULL;
    struct stall stall = {0};
    struct incident_entry entry = {0};
    int r = store ? 0 : -EBADMSG;

    if (r == 0 && (part = json_object_get(request, "switch")))
        r = read_switch(store, json_string_value(part), reply, error);
    if (r == 0 && (part = json_object_get(request, "stall")) &&
        (r = fields_decode(stall_fields, part, &stall, error)) == 0)
        r = brake_mark(store, &stall, error);
    if (r == 0 && (part = json_object_get(request, "brake")))
        r = count_stalls(store, part, reply, error);
    if (r == 0 && (part = json_object_get(request, "case")) &&
        (r = fields_decode(incident_entry_fields, part, &entry, error)) == 0)
        r = incident_log_file(store, &entry, error);
    if (r == 0 && (part = json_object_get(request, "bundle")))
        r = gather(store, part, json_object_get(request, "event"), reply, error);
    return r;
}
