/* prebench run */
#include "cli/cli.h"
#include "cli/prepare.h"
#include "watchdogd/local/supervise.h"

/* As a shell has them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static int run(struct invocation *invocation)
{
    struct settings settings;
    struct error error;

    if (cli_settings(invocation, &settings) < 0)
        return cli_fail(EXIT_FAILURE, "out of memory");
    if (!prepare_command(invocation->operands, &settings))
        return EXIT_CANNOT_RUN;
    /* The command runs without a store too, and is then told why. */
    int folder = cli_open_store(invocation, true, NULL);

    close_fd(&folder);
    int r = supervise(invocation->operands, &settings, invocation->store, &error);

    return r < 0 ? cli_fail(r == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "%s", error.text) : r;
}

const struct subcommand run_command = {
    .name = "run",
    .operands = "-- COMMAND...",
    .summary = "Watch and record one command, without Slurm",
    .details = "Its output and exit status are passed on; the status is 124 if it was stopped,\n"
               "and 126 if this CPU lacks a feature that it needs.\n"
               "Findings go to standard error. --action=requeue stops it, for the caller to run again.\n",
    .least = 1,
    .most = OPERANDS_ANY,
    .settings = FOR_RUN,
    .run = run,
};
