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

/* Where the trial has got to, such as "md_step 500/9000"; empty if its status does not say. */
void result_peek(int store, const struct plan *plan, const struct trial_entry *entry, char *text,
                 size_t size);

/* Marks the trial's record in the store as this sweep's, and sets *result and the entry's remark and time.
 * -ENOENT means that there is no record yet. */
int result_collect(int store, const struct plan *plan, struct journal *journal, size_t trial,
                   enum trial_result *result, struct error *error);
