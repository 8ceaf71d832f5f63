/* Helper requests that store a run's timeline, diagnosis and page. They run with the job's uid and gids, and
 * can block. */
#pragma once

#include "common/model/record.h"

/* The request has "store" and "record"; "history" if there is a newer timeline to keep; and "time" if the
 * profile that began then is to be diagnosed, with any "failure" of it. The reply has the "diagnosis". A run
 * that has one gets its page. */
int serve_explain(const json_t *request, json_t *reply, struct error *error);

/* The same for a run that has ended. Its record matters more, so a failure is ignored. */
void explain_end(int folder, const struct record *record, const json_t *timeline);
