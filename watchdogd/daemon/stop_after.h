/* What advice needs of the daemon: a job's booking, and ending a trial once it has shown its pace. Its user
 * asked for that, so it is no incident and no alert. */
#pragma once

#include "watchdogd/daemon/job.h"

/* Records what the job asked for, once the controller has told. */
void trial_take_facts(struct job *job);

/* Returns true if the run is being cut short, and so is not to be judged. */
bool trial_review(struct job *job);
