/* Telling the user and the admin. */
#pragma once

#include "watchdogd/daemon/job.h"

/* What must go through Slurm while the job still runs: its AdminComment and, if it has no file for its
 * standard error, a notice. An action is announced before it is taken. */
void announce_in_slurm(struct job *job, const struct event *event);
/* Everything else: the record, the log, the job's output and the policy's command. */
void announce_event(struct job *job, const struct event *event);

/* A warning of each kind once. With `told`, the plugin has already put it in the job's output. */
void announce_notice(struct job *job, const struct notice *notice, bool told);

/* Says something once that is no finding, in the job's output and its report. */
void announce_note(struct job *job, const char *format, ...) PRINTF(2, 3);
