/* What a trial came to, from the record that its node's watchdog filed. */
#pragma once

#include "cli/sweep/journal.h"

/* Where the trial has got to, such as "md_step 500/9000"; empty if its status does not say. */
void result_peek(int store, const struct plan *plan, const struct trial_entry *entry, char *text,
                 size_t size);

/* Marks the trial's record in the store as this sweep's, and sets *result and the entry's remark and time.
 * -ENOENT means that there is no record yet. */
int result_collect(int store, const struct plan *plan, struct journal *journal, size_t trial,
                   enum trial_result *result, struct error *error);
