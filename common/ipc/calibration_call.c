#include "common/ipc/calibration_call.h"

#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "common/base/aside.h"
#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/prefix.h"

enum { CANNOT_START = 127 };

static void become_program(int program, const char *command, int input, const struct identity *identity)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (dup2(input, STDIN_FILENO) >= 0 && (!identity || identity_assume(identity) == 0))
        fexecve(program, (char *[]){"prebench-calibrate", (char *)command, NULL}, (char *[]){NULL});
    _exit(CANNOT_START);
}

int calibration_call(const char *command, json_t *request, const struct identity *identity, double timeout_s,
                     json_t **reply, struct error *error)
{
    AUTO_FREE char *text = json_dumps(request, JSON_COMPACT | JSON_REAL_PRECISION(15));
    char path[PATH_MAX] = CALIBRATE_FILE;
    struct aside child;

    json_decref(request);
    if (!text)
        return fail_memory(error);
    prefix_path(CALIBRATE_FILE, path, sizeof(path));
    AUTO_CLOSE int program = path[0] == '/' ? open(path, O_PATH | O_CLOEXEC) : -1;

    if (program < 0)
        return fail(error, -ENOENT, "cannot find the program %s", path);
    AUTO_CLOSE int input = memfd_create("prebench", MFD_CLOEXEC);

    if (input < 0 || file_write_all(input, text, strlen(text)) < 0 || lseek(input, 0, SEEK_SET) < 0)
        return fail_errno(error, "cannot start %s", path);
    if (aside_fork(&child))
        become_program(program, command, input, identity);
    return aside_finish(&child, clock_steady_s() + timeout_s, reply, error);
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
