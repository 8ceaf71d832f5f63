#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <sysexits.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/model/record.h"
#include "watchdogd/sender/transport.h"

/* The recipients stay in the message (-t), where other users cannot see them as they can arguments. */
static int run(const struct transport_config *config, int input, int output, int *status)
{
    const char *argv[] = {config->destination, "-oi", "-t", "-f", config->from, NULL};
    posix_spawn_file_actions_t actions;
    pid_t pid = 0;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    int r = -posix_spawn(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);

    posix_spawn_file_actions_destroy(&actions);
    return r == 0 && waitpid(pid, status, 0) < 0 ? errno_code() : r;
}

int transport_sendmail(const struct shipment *shipment, struct error *error)
{
    const char *program = shipment->config->destination;
    AUTO_CLOSE int input = memfd_create("mail", MFD_CLOEXEC);
    AUTO_CLOSE int output = memfd_create("sendmail", MFD_CLOEXEC);
    char said[300] = "";
    int status = 0;

    if (input < 0 || output < 0 || file_write_all(input, shipment->body, shipment->length) < 0 ||
        lseek(input, 0, SEEK_SET) < 0)
        return fail_errno(error, "cannot hand the mail to %s", program);
    int r = run(shipment->config, input, output, &status);

    if (r < 0)
        return fail(error, r, "cannot run %s: %s", program, strerror(-r));
    status = shell_status(status);
    if (status == 0)
        return 0;
    if (pread(output, said, sizeof(said) - 1, 0) < 0)
        said[0] = '\0';
    return fail(error, status == EX_DATAERR || status == EX_NOUSER || status == EX_NOHOST ? -ECANCELED : -EIO,
                "%s ended with status %d%s%.*s", program, status, said[0] ? ": " : "",
                (int)strcspn(said, "\n"), said);
}
