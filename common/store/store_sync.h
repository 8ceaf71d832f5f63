/* A running job's sync with the store. It runs with the job's uid and gids, and can block. */
#pragma once

#include "common/model/sync.h"

/* Reads what it can even when the status cannot be written, so `result` is filled in after a failure too. */
int sync_with_store(const char *store, const char *service_user, const struct sync_request *request,
                    const struct record *record, struct sync_result *result, struct error *error);
