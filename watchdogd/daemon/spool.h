/* Ended runs that the store could not take. They wait in the state folder, and are offered to it again. */
#pragma once

#include "common/model/record.h"
#include "watchdogd/daemon/manager.h"

/* Returns -E2BIG if too many of that user's records are waiting. */
int spool_add(struct manager *manager, const struct identity *identity, const struct record *record,
              struct error *error);
/* Starts a round of filing what waits. With nothing waiting, no timer is left running. */
void spool_flush(void *context);
/* Counts what an earlier daemon left. */
void spool_start(struct spool *spool);
