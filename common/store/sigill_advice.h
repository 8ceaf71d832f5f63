/* What a workload's past runs say about the CPUs that it runs on. Most programs declare no needs, so those
 * are learned from the runs that died of an illegal instruction. It runs with the job's uid and gids, and can
 * block.
 */
#pragma once

#include "common/model/notice.h"
#include "common/model/record.h"

/* For a run that has just died so, gives the likely reason. For one that is starting, gives a warning if the
 * workload died so on a CPU like this one. Otherwise the notice's kind stays empty. */
void sigill_advice_find(int folder, const char *store, const char *service_user, const struct record *record,
                        struct notice *notice);
