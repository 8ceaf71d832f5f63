#include "common/model/sampling.h"

#include "common/base/text.h"

const char *const occasion_names[] = {"incident", "request", "always", NULL};

const struct field sampling_request_fields[] = {
    FIELD_OF_ENUM(struct sampling_request, occasion, occasion_names),
    FIELDS(struct sampling_request, job_id, step_id, run, job, account, time, seconds),
    {0},
};

void sampling_run_key(int64_t job_id, int64_t restart, int64_t step_id, char key[RUN_KEY_SIZE])
{
    text_format(key, RUN_KEY_SIZE, "%lld-%lld", (long long)job_id, (long long)restart);
    if (step_id >= 0)
        text_append(key, RUN_KEY_SIZE, "-%lld", (long long)step_id);
}
