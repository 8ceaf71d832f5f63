#include "common/ipc/calibration_call.h"

#include <limits.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/spawn.h"
#include "common/linux/prefix.h"

static int assume(const void *identity, struct error *error)
{
    int r = identity_assume(identity);

    return r < 0 ? fail(error, r, "cannot become the service account: %s", strerror(-r)) : 0;
}

int calibration_call(const char *command, json_t *request, const struct identity *identity, double timeout_s,
                     json_t **reply, struct error *error)
{
    AUTO_FREE char *text = json_dumps(request, JSON_COMPACT | JSON_REAL_PRECISION(15));
    char path[PATH_MAX] = CALIBRATE_FILE;

    json_decref(request);
    if (!text)
        return fail_memory(error);
    if (prefix_path(CALIBRATE_FILE, path, sizeof(path)) < 0 || access(path, F_OK) < 0)
        return fail(error, -ENOENT, "cannot find the program %s", path);
    AUTO_CLOSE int input = file_in_memory(text, strlen(text));
    struct spawn child = {.argv = ARGV(path, command),
                          .environment = (char *[]){NULL},
                          .input = input,
                          .before_exec = identity ? assume : NULL,
                          .context = identity};

    if (input < 0)
        return fail(error, input, "cannot start %s: %s", path, strerror(-input));
    return spawn_reply(spawn_start(&child), DEADLINE(timeout_s), reply, error);
}

int calibration_measure(const struct calibration_request *request, struct measurement *measurement,
                        struct error *error)
{
    AUTO_JSON json_t *reply = NULL;
    int r = calibration_call("measure", fields_encode(calibration_request_fields, request), NULL,
                             MEASURE_DEADLINE_S, &reply, error);

    measurement_init(measurement);
    return r < 0 ? r : fields_decode(measurement_fields, reply, measurement, error);
}
