/* The commands about nodes and their speed. */
#pragma once

#include "cli/cli.h"

extern const struct subcommand calibrate_command, nodes_command;

/* --node, or else Slurm's name for this node, or else the short host name. */
void cli_node_name(const struct invocation *invocation, char *name, size_t size);
/* prebench calibrate --network. Returns the exit status. */
int cli_calibrate_network(const struct invocation *invocation);
