#include "common/store/off_switch.h"

#include <math.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/store/node_records.h"

enum { SWITCH_VERSION = 1 };
static const char stored_name[] = "off.json";
static const char copy_name[] = "switch.json";

const struct field off_switch_fields[] = {FIELDS(struct off_switch, off, time, reason), {0}};

int off_switch_read(const char *store, const char *service_user, struct off_switch *state,
                    struct error *error)
{
    AUTO_CLOSE int site = site_dir_find(store, service_user, error);

    *state = (struct off_switch){.time = NAN};
    /* A store that has gone says nothing of the switch. */
    if (site < 0)
        return site == -ENOENT && access(store, F_OK) == 0 ? 0 : site;
    if (faccessat(site, stored_name, F_OK, AT_EACCESS) < 0)
        return errno == ENOENT ? 0 : fail_errno(error, "cannot read the off switch in %s", store);
    /* That the file is there is enough, whatever it holds. */
    file_load_fields(site, stored_name, SWITCH_VERSION, off_switch_fields, state, NULL);
    state->off = true;
    return 0;
}

int off_switch_write(const char *store, const struct off_switch *state, struct error *error)
{
    AUTO_CLOSE int site = site_dir_make(store, ".", 0755, error);
    AUTO_JSON json_t *object = fields_encode_version(off_switch_fields, state, SWITCH_VERSION);

    if (site < 0)
        return site;
    if (state->off)
        return file_save_json(site, stored_name, object, FILE_PUBLIC, error);
    if (unlinkat(site, stored_name, 0) < 0 && errno != ENOENT)
        return fail_errno(error, "cannot remove %s from the site's folder in %s", stored_name, store);
    return 0;
}

int off_switch_save_copy(const struct policy *policy, const char *node, const struct off_switch *state,
                         double fresh_s, struct error *error)
{
    AUTO_CLOSE int dir = policy_open_runtime_dir(policy, node, error);
    AUTO_JSON json_t *object = fields_encode_version(off_switch_fields, state, SWITCH_VERSION);

    json_object_set_new(object, "read_s", json_real(clock_steady_s()));
    json_object_set_new(object, "fresh_s", json_real(fresh_s));
    return dir < 0 ? dir : file_save_json(dir, copy_name, object, FILE_PUBLIC, error);
}

bool off_switch_load_copy(const struct policy *policy, const char *node, struct off_switch *state)
{
    AUTO_CLOSE int dir = policy_open_runtime_dir(policy, node, NULL);
    AUTO_JSON json_t *object = NULL;

    *state = (struct off_switch){.time = NAN};
    if (dir < 0 || file_load_json(dir, copy_name, SWITCH_VERSION, &object, NULL) < 0 ||
        fields_decode(off_switch_fields, object, state, NULL) < 0)
        return false;
    double age_s = clock_steady_s() - json_number_value(json_object_get(object, "read_s"));

    return age_s >= 0 && age_s < json_number_value(json_object_get(object, "fresh_s"));
}
