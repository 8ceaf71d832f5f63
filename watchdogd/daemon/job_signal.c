#include "watchdogd/daemon/job_signal.h"

#include "common/base/text.h"
#include "common/ipc/signal_request.h"
#include "common/slurm/steps.h"

/* With the usual poll, that is Slurm's usual KillWait. */
static const double polls_before_kill = 3;

static bool is_checkpoint(const struct job *job)
{
    return job->model.phase != PHASE_ACTING;
}

static bool ends_run(const struct job *job)
{
    return job->model.intent.action == ACTION_CANCEL && !is_checkpoint(job);
}

static int64_t signal_of(const struct job *job)
{
    return ends_run(job) ? SIGTERM : job->model.signal;
}

static void signal_script(struct job *job, int64_t signal, double after_s, child_done *done)
{
    const struct job_model *model = &job->model;
    struct signal_request request = {.job_id = model->start.job_id,
                                     .stepd = model->roots[0],
                                     .signal = signal,
                                     .after_s = after_s,
                                     .checkpoint = is_checkpoint(job)};

    TEXT_FORMAT(request.cgroups, "%s", model->start.cgroups);
    helper_request(&job->manager->loop, &job->identity, "signal",
                   fields_encode(signal_request_fields, &request), after_s + job_deadline_s(model),
                   &job->request, done, job);
}

static void on_script_ended(void *job, struct child_result *result)
{
    json_decref(helper_reply(result));
    job_answer(job, result);
}

static void finish(struct job *job)
{
    if (ends_run(job))
        signal_script(job, SIGKILL, polls_before_kill * job->model.settings.poll_s, on_script_ended);
    else
        JOB_FEED(job, INPUT_ANSWER, .text = job->steps_failure.text);
}

/* A step may have ended since it was listed. */
static void on_steps_signalled(void *context, struct child_result *result)
{
    struct job *job = context;

    if (result->code < 0 && !slurm_job_is_unknown(result->error.text))
        job->steps_failure = result->error;
    finish(job);
}

static void on_script_signalled(void *context, struct child_result *result)
{
    struct job *job = context;
    const struct slurm_job_info *info = &job->model.info;
    char signal[24];

    json_decref(helper_reply(result));
    TEXT_FORMAT(signal, "%lld", (long long)signal_of(job));
    if (result->code < 0)
        job_answer(job, result);
    else if (info->heterogeneous || (job->listed_steps && job->listed_steps[0]))
        slurm_child_start(job->manager->loop.event,
                          info->heterogeneous ? SLURM_SIGNAL_ALL_STEPS : SLURM_SIGNAL_STEPS,
                          ARGUMENTS(signal, info->heterogeneous ? info->target : job->listed_steps),
                          &job->identity, &job->request, on_steps_signalled, job);
    else
        finish(job);
}

static void on_steps_listed(void *context, struct child_result *result)
{
    struct job *job = context;

    job->listed_steps = result->code == 0 ? steps_to_signal(result->output) : NULL;
    if (!job->listed_steps)
        TEXT_SET(job->steps_failure.text, result->code < 0 ? result->error.text : "out of memory");
    signal_script(job, signal_of(job), 0, on_script_signalled);
}

/* The script comes before the tasks, or it could go on past their end without having run its trap. The steps
 * are listed before that, so that one which the trap starts gets no signal. */
void job_signal_send(struct job *job)
{
    const struct slurm_job_info *info = &job->model.info;

    free(job->listed_steps);
    job->listed_steps = NULL;
    job->steps_failure.text[0] = '\0';
    /* squeue lists the steps of one component only. */
    if (info->heterogeneous)
        signal_script(job, signal_of(job), 0, on_script_signalled);
    else
        slurm_child_start(job->manager->loop.event, SLURM_QUERY_STEPS, ARGUMENTS(info->target), NULL,
                          &job->request, on_steps_listed, job);
}

void job_signal_await_checkpoint(struct job *job, double seconds)
{
    signal_script(job, SIGCONT, seconds, on_script_ended);
}
