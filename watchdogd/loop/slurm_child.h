/* Slurm's commands as children of the loop. */
#pragma once

#include "common/slurm/command.h"
#include "common/slurm/job_info.h"
#include "watchdogd/loop/child.h"

#define ARGUMENTS(...) ((const char *[]){__VA_ARGS__})

/* Without an `identity`, the command runs as the daemon's user. */
void slurm_child_start(sd_event *event, enum slurm_command command, const char *const *arguments,
                       const struct identity *identity, struct child **slot, child_done *done, void *context);
/* For job_info_parse, which needs the same `separator`. */
void slurm_child_query(sd_event *event, int64_t job_id, char separator[SEPARATOR_SIZE], struct child **slot,
                       child_done *done, void *context);
