/* The admins' commands, which use the site's folder. */
#pragma once

#include "cli/cli.h"

/* Gives root the service account's id for good, since a shared file system may not honour root. Returns
 * -EPERM for a caller who is neither. */
int cli_become_service(const struct invocation *invocation, struct error *error);

extern const struct subcommand summary_command, off_command, on_command;
