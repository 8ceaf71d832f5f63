#include "watchdogd/daemon/stop_after.h"

#include "common/base/text.h"
#include "common/linux/node.h"
#include "common/model/extrapolation.h"
#include "watchdogd/daemon/announce.h"
#include "watchdogd/loop/log.h"

static int64_t node_cores(void)
{
    static struct node_description node;

    if (!node.cores)
        node_describe("", &node);
    return node.cores;
}

void trial_take_facts(struct job *job)
{
    const struct slurm_job_info *info = &job->state.info;
    struct record *record = &job->record;

    if (job->settings.build[0])
        TEXT_SET(record->configuration.build, job->settings.build);
    if (!job_is_batch(job) || info->heterogeneous)
        return;
    record->booking = info->booking;
    /* From Slurm 26.05 on, OverSubscribe=NO is said of jobs that share their nodes too. */
    if (record->booking.sharing == SHARING_EXCLUSIVE && info->cpus < info->nodes * node_cores())
        record->booking.sharing = SHARING_UNKNOWN;
}

static void cancel(void *context);

static void on_cancelled(void *context, struct child_result *result)
{
    struct job *job = context;

    if (result->code != 0 && job_retry(job, cancel))
        log_write(LOG_ERR, "job %s: %s", job->record.job, result->error.text);
}

static void cancel(void *context)
{
    struct job *job = context;
    char target[64];

    if (job->state.ended || job->command)
        return;
    TEXT_SET(target, job_is_batch(job) ? job->state.info.target : job->record.job);
    if (!job_is_batch(job))
        TEXT_APPEND(target, ".%lld", (long long)job->record.step_id);
    slurmctld_run(job->manager->event, (const char *[]){"scancel", target, NULL}, &job->command, on_cancelled,
                  job);
}

bool trial_review(struct job *job)
{
    char line[sizeof(struct note)];

    if (!job->record.trial.cut_short) {
        if (job->state.ended || !extrapolation_is_due(&job->record, &job->settings))
            return false;
        extrapolation_mark(&job->record, line, sizeof(line));
        announce_note(job, "%s", line);
        job_save(job, false);
    }
    /* A daemon that takes over cancels it too, since the last one may not have got that far. */
    if (!job->cancelling) {
        job->cancelling = true;
        cancel(job);
    }
    return true;
}
