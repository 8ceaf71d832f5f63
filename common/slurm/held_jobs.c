#include "common/slurm/held_jobs.h"

#include <string.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/slurm/client.h"

/* The jobs that are running must be shown even while the controller is down. */
enum { DEADLINE_S = 3 };
/* An AdminComment can hold line ends, and any printable separator. */
#define NEXT "\037"
#define END "\036"

const struct field held_job_fields[] = {FIELDS(struct held_job, job, user, reason, comment), {0}};

static bool read_held_job(char *row, const char *wanted, struct held_job *job)
{
    const char *id = text_trim(strsep(&row, NEXT));
    struct comment ours;

    TEXT_SET(job->job, strsep(&row, NEXT));
    TEXT_SET(job->user, strsep(&row, NEXT));
    TEXT_SET(job->reason, strsep(&row, NEXT));
    bool held = text_equal(strsep(&row, NEXT), "0") || text_after(job->reason, "JobHeld");
    const char *task = wanted ? text_after(job->job, wanted) : "";

    comment_parse(row ? row : "", &ours);
    TEXT_SET(job->comment, ours.text);
    return held && strstr(ours.text, "scontrol release") &&
           ((task && strchr("_+", task[0])) || text_equal(id, wanted));
}

int held_jobs_list(const char *job, struct held_job **jobs, struct error *error)
{
    static const char format[] = "--Format=JobID:" NEXT ",JobArrayID:" NEXT ",UserName:" NEXT ",Reason:" NEXT
                                 ",PriorityLong:" NEXT ",admin_comment:" END;
    AUTO_FREE char *output = NULL;
    struct held_job found;
    char user[32];
    int count = 0;

    TEXT_FORMAT(user, "--user=%u", geteuid());
    int r = slurm_run(
        ARGV("squeue", "--noheader", "--all", "--array", "--states=PENDING", format, geteuid() ? user : NULL),
        DEADLINE(DEADLINE_S), &output, error);

    *jobs = NULL;
    for (char *rest = output; r >= 0 && rest;) {
        if (!read_held_job(strsep(&rest, END), job, &found))
            continue;
        if (!ARRAY_GROW(*jobs, (size_t)count))
            return fail_memory(error);
        (*jobs)[count++] = found;
    }
    return r < 0 ? r : count;
}
