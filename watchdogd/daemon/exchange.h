/* A job's dealings with the store, each through a helper with its user's ids. */
#pragma once

#include "common/store/store_sync.h"
#include "watchdogd/daemon/job.h"

/* Reads its requests, and its baseline when that is needed, and replaces its status if that is out of date.
 */
void exchange_sync(struct job *job);
/* The same, if its state has changed or it is time to. */
void exchange_sync_if_due(struct job *job);
bool exchange_is_busy(const struct job *job);

/* Files the ended run, or leaves it in the spool. Then it releases the job if that is due, and frees it. */
void exchange_file(struct job *job);
/* Frees the job, unless its record has still to be filed. */
void exchange_finish(struct job *job);
