/* Sends a signal to a batch job, as its user: through a helper to its script, and then through Slurm to the
 * tasks of its steps. Unlike scancel of the whole job, that leaves a scrontab entry enabled. */
#pragma once

#include "watchdogd/daemon/job.h"

/* Answers the job's request, with success once the script has the signal; a text then says why the tasks may
 * not have it. If the intent is to cancel, the signal is TERM, and KILL follows. */
void job_signal_send(struct job *job);

/* Answers once the script's programs have ended after the checkpoint signal, or after `seconds`. */
void job_signal_await_checkpoint(struct job *job, double seconds);
