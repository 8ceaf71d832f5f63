#include "spank_prebench/step_sampling.h"

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/model/sampling.h"
#include "spank_prebench/spank_job.h"

static const char variable[] = "SLURM_PREBENCH_PROFILE";

static bool is_wanted(const struct step *step)
{
    return step->settings.enabled && step->settings.profiling == PROFILING_ALWAYS;
}

void sampling_prepare(spank_t spank, const struct step *step)
{
    if (step->start.step_id == STEP_BATCH && is_wanted(step))
        spank_setenv(spank, variable, "1", 1);
    else if (step->start.step_id == STEP_BATCH)
        spank_unsetenv(spank, variable);
}

void sampling_enter(spank_t spank, const struct step *step)
{
    const struct step_start *start = &step->start;

    if (start->step_id == STEP_BATCH || job_item(spank, S_TASK_ID) != 0 ||
        !(start->under_batch ? job_number(spank, variable) : is_wanted(step)))
        return;
    struct sampling_request sampling = {OCCASION_ALWAYS, start->job_id,
                                        start->under_batch ? -1 : start->step_id, .time = clock_unix_s()};
    int64_t job_id = start->under_batch ? job_number(spank, BATCH_VARIABLE) : start->job_id;
    char task[16];

    sampling_run_key(job_id, job_number(spank, "SLURM_RESTART_COUNT"), sampling.step_id, sampling.run);
    job_text(spank, "SLURM_ARRAY_TASK_ID", task, sizeof(task));
    TEXT_FORMAT(sampling.job, "%lld%s%s",
                (long long)(task[0] ? job_number(spank, "SLURM_ARRAY_JOB_ID") : job_id), task[0] ? "_" : "",
                task);
    TEXT_SET(sampling.account, start->subject.account);
    AUTO_JSON json_t *message = fields_encode(sampling_request_fields, &sampling);
    AUTO_CLOSE int daemon = message_connect(&step->policy, step->node, NULL);

    if (daemon >= 0)
        message_send(daemon, "profile", message);
}
