/* Slurm's commands as children of the loop. */
#pragma once

#include "common/slurm/command.h"
#include "watchdogd/loop/child.h"

#define ARGUMENTS(...) ((const char *[]){__VA_ARGS__})

/* `variable` may be NULL. */
void slurm_child_start(sd_event *event, enum slurm_command command, const char *const *arguments,
                       const char *variable, struct child **slot, child_done *done, void *context);
