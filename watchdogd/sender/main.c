/* prebench-courier: sends one queued message of the outbox. It runs as the service account, and is the only
 * program that links libcurl.
 *
 * Standard input is the queued message's file, open for writing too. The sender holds a lock on it and
 * empties it once it is sent. So if the daemon is killed meanwhile, the next one's sender waits for this one
 * and sends nothing. The reply is JSON, with "error" and the transport's "errno" if it failed. */
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <sysexits.h>

#include "common/base/file.h"
#include "common/base/spawn.h"
#include "common/model/record.h"
#include "watchdogd/notify/outbox.h"
#include "watchdogd/sender/transport.h"

static int transport_sendmail(const struct shipment *shipment, struct error *error)
{
    const char *program = shipment->config->destination;
    AUTO_CLOSE int input = file_in_memory(shipment->body, shipment->length);
    /* The recipients stay in the message (-t), where other users cannot see them as they can arguments. */
    struct spawn child = {.argv = ARGV(program, "-oi", "-t", "-f", shipment->config->from), .input = input};
    AUTO_FREE char *output = NULL;

    if (input < 0)
        return fail(error, input, "cannot hand the mail to %s: %s", program, strerror(-input));
    /* The daemon has the deadline, for the sender and its children together. */
    int r = spawn_run(&child, DEADLINE(INFINITY), &output, error);

    if (r != -ECHILD)
        return child.pid < 0 ? fail(error, r, "cannot run %s: %s", program, strerror(-r)) : r;
    int status = shell_status(child.status);
    const char *said = child.errors[0] ? child.errors : output;

    return fail(error, status == EX_DATAERR || status == EX_NOUSER || status == EX_NOHOST ? -ECANCELED : -EIO,
                "%s ended with status %d%s%.*s", program, status, said[0] ? ": " : "",
                (int)fmin((double)strcspn(said, "\n"), 300), said);
}

static int send_message(const struct transport_config *config, struct error *error)
{
    CLEANUP(queued_message_free) struct queued_message queued = {0};
    AUTO_FREE char *body = NULL;
    size_t length = 0;

    if (flock(STDIN_FILENO, LOCK_EX) < 0)
        return fail_errno(error, "cannot lock the queued message");
    int head = queued_message_read(STDIN_FILENO, &queued, error);

    if (head < 0)
        return head == -ENODATA ? 0 : head;
    if (lseek(STDIN_FILENO, head, SEEK_SET) < 0 || file_read_all(STDIN_FILENO, POST_MAX, &body, &length) < 0)
        return fail(error, -EIO, "cannot read the queued message");
    const struct shipment shipment = {config, &queued, body, length};
    int r = queued.channel != CHANNEL_MAIL  ? transport_http(&shipment, error)
            : config->destination[0] == '/' ? transport_sendmail(&shipment, error)
                                            : transport_smtp(&shipment, error);

    /* If this fails, the reply still tells the daemon. */
    if (r == 0 && ftruncate(STDIN_FILENO, 0) == 0)
        fsync(STDIN_FILENO);
    return r;
}

int main(int argc, char **argv)
{
    const char *variable = getenv(TRANSPORT_VARIABLE);
    AUTO_JSON json_t *given = variable ? json_loads(variable, 0, NULL) : NULL;
    struct transport_config config = {0};
    struct error error;

    if (argc > 1 || !given || fields_decode(transport_config_fields, given, &config, NULL) < 0) {
        fputs("prebench-courier is started by prebench-watchdogd, and is not for direct use\n", stderr);
        return 2;
    }
    unsetenv(TRANSPORT_VARIABLE);
    /* With no daemon left to end it, a sender whose sendmail hangs would hold the lock for ever. */
    alarm(3 * SENDER_TIMEOUT_S);
    int r = send_message(&config, &error);
    AUTO_JSON json_t *reply =
        r < 0 ? json_pack("{s:o, s:i}", "error", json_from_text(error.text), "errno", -r) : json_object();

    return json_dumpf(reply, stdout, JSON_COMPACT) < 0 || fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
