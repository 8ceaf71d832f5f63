/* The commands that tell where a workload runs best. */
#pragma once

#include "cli/cli.h"

extern const struct subcommand advise_command, sweep_command;

/* Prints the advice for a workload as text, or puts it in *json if that is not NULL. Returns the exit status.
 */
int cli_advise_after_sweep(const struct invocation *invocation, const char *workload, const char *size,
                           json_t **json);
