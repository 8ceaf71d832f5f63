/* Takes a plan's trials through Slurm, within its budget. */
#pragma once

#include "cli/sweep/journal.h"

struct sweep {
    const struct plan *plan;
    struct journal *journal;
    int store;            /* the user's folder; a dry run may have none */
    double record_wait_s; /* for an ended trial's record to reach the store */
    FILE *log;
};

/* Puts trials that deserve another attempt back in line, and says what the rest can cost. */
void sweep_preview(struct sweep *sweep);

/* Returns once every trial has a result. SIGINT or SIGTERM cancels the trials and gives -EINTR. After any
 * other end, a hang-up included, they run on, and the journal has what it takes to resume. */
int sweep_run(struct sweep *sweep, struct error *error);

/* Cancels the trials that Slurm has, and puts them back in line. */
int sweep_cancel(struct sweep *sweep, struct error *error);
