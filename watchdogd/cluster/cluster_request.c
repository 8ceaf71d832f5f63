#include "watchdogd/cluster/cluster_request.h"

#include "common/store/node_records.h"
#include "common/store/off_switch.h"
#include "watchdogd/cluster/brake.h"
#include "watchdogd/cluster/incident_log.h"
#include "watchdogd/cluster/mail_digest.h"

struct errand {
    const char *store;
    const json_t *request;
    json_t *reply;
};

static int read_switch(const struct errand *errand, const json_t *service_user, struct error *error)
{
    struct off_switch state;
    int r = json_is_string(service_user)
                ? off_switch_read(errand->store, json_string_value(service_user), &state, error)
                : -EBADMSG;

    return r < 0 ? r : json_object_set_new(errand->reply, "switch", fields_encode(off_switch_fields, &state));
}

static int mark_stall(const struct errand *errand, const json_t *object, struct error *error)
{
    struct stall stall = {0};
    int r = fields_decode(stall_fields, object, &stall, error);

    return r < 0 ? r : brake_mark(errand->store, &stall, error);
}

static int count_stalls(const struct errand *errand, const json_t *object, struct error *error)
{
    struct stall own = {0};
    bool holds = false;
    int r = fields_decode(stall_fields, object, &own, error);

    if (r == 0)
        r = brake_holds(errand->store, &own, json_integer_value(json_object_get(object, "jobs")),
                        json_number_value(json_object_get(object, "window_s")), &holds, error);
    return r < 0 ? r : json_object_set_new(errand->reply, "braked", json_boolean(holds));
}

static int file_case(const struct errand *errand, const json_t *object, struct error *error)
{
    struct run_case one = {0};
    int r = fields_decode(run_case_fields, object, &one, error);

    return r < 0 ? r : casebook_file(errand->store, &one, error);
}

static int gather(const struct errand *errand, const json_t *object, struct error *error)
{
    struct bundle_request bundle = {0};
    int r = fields_decode(bundle_request_fields, object, &bundle, error);
    AUTO_CLOSE int parent = r < 0 ? r : site_make(errand->store, "digests", 0700, error);

    return parent < 0 ? parent
                      : bundle_gather(parent, &bundle, json_object_get(errand->request, "event"),
                                      errand->reply, error);
}

int errand_site(const json_t *request, json_t *reply, struct error *error)
{
    static const struct {
        const char *key;
        int (*run)(const struct errand *errand, const json_t *value, struct error *error);
    } parts[] = {{"switch", read_switch},
                 {"stall", mark_stall},
                 {"brake", count_stalls},
                 {"case", file_case},
                 {"bundle", gather}};
    AUTO_FREE char *store = json_to_bytes(json_object_get(request, "store"));
    int r = store ? 0 : -EBADMSG;

    for (size_t i = 0; i < COUNT_OF(parts) && r == 0; i++) {
        const json_t *value = json_object_get(request, parts[i].key);

        if (value)
            r = parts[i].run(&(struct errand){store, request, reply}, value, error);
    }
    return r;
}
