#include <math.h>
#include <string.h>
#include <sysexits.h>

#include "common/base/file.h"
#include "common/base/spawn.h"
#include "common/model/record.h"
#include "watchdogd/sender/transport.h"

int transport_sendmail(const struct shipment *shipment, struct error *error)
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
