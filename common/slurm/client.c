#include "common/slurm/client.h"

#include <math.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/slurm/command.h"
#include "common/slurm/names.h"
#include "common/slurm/partitions.h"

enum { DEADLINE_S = 120, SRUN_GRACE_S = 2 };

/* A user's defaults would hide trials from squeue, make scancel ask, turn one trial into many, or send it to
 * a cluster whose job ids are not this one's. A sweep may also be started from a job that has a build or an
 * image of its own. But the user may need a SLURM_ variable to log in, and sbatch hands the locale to the
 * job. */
static bool is_withheld(const char *variable)
{
    static const char *const starts[] = {"SBATCH_WAIT=",    "SBATCH_ARRAY_INX=", "SBATCH_CLUSTERS=",
                                         "SLURM_CLUSTERS=", "PREBENCH_BUILD=",   "PREBENCH_IMAGE="};

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_after(variable, starts[i]))
            return true;
    return slurm_variable_interferes(variable) && !text_after(variable, "SLURM_") &&
           !text_after(variable, "LC_ALL=");
}

/* The lines that are errors, or else the first. */
static int quote_failure(char *errors, const char *program, struct error *error)
{
    bool any = strstr(errors, "error: ");
    char text[sizeof(error->text)] = "";

    for (char *line = NULL; (line = strsep(&errors, "\n")) && (any || !text[0]);) {
        const char *cause = any ? strstr(line, "error: ") : line;

        if (cause)
            TEXT_APPEND(text, "%s%s", text[0] ? "; " : "", cause + (any ? strlen("error: ") : 0));
    }
    TEXT_SET(text, text);
    return text[0] ? fail(error, -EPERM, "%s", text)
                   : fail(error, -EPERM, "%s failed, and did not say why", program);
}

int slurm_run(const char *const *argv, struct deadline *deadline, char **output, struct error *error)
{
    struct spawn child = {.argv = argv, .withholds = is_withheld};
    int r = spawn_run(&child, deadline, output, error);

    if (r == -ENOENT)
        return fail(error, r, "cannot find Slurm's %s", argv[0]);
    return r == -ECHILD ? quote_failure(child.errors, argv[0], error) : r;
}

/* A sweep's commands. */
static int run(const char *const *argv, char **output, struct error *error)
{
    int r = slurm_run(argv, DEADLINE(DEADLINE_S), output, error);

    return r == -ENOENT ? fail(error, r, "%s; without Slurm, use `prebench run` for each trial", error->text)
                        : r;
}

int slurm_submit(const struct wordlist *arguments, int64_t *id, struct error *error)
{
    AUTO_FREE char *output = NULL;
    AUTO_FREE const char **argv = calloc(arguments->count + 2, sizeof(*argv));

    if (!argv || arguments->failed)
        return fail_memory(error);
    argv[0] = "sbatch";
    memcpy(argv + 1, arguments->word, arguments->count * sizeof(*argv));
    int r = run(argv, &output, error);

    if (r == -EPERM && strstr(error->text, "unrecognized option") && strstr(error->text, "--prebench-"))
        return fail(error, -ENOSYS, "this Slurm has not loaded prebench's plugin: %s", error->text);
    *id = 0;
    /* "ID" or "ID;CLUSTER", among whatever a site's filters print. */
    for (char *rest = output, *line = NULL; r == 0 && (line = strsep(&rest, "\n"));)
        text_to_int(strsep(&line, ";"), 1, INT64_MAX, id);
    return r == 0 && !*id ? fail(error, -EPERM, "sbatch printed no job id") : r;
}

static bool read_job(char *line, struct slurm_job *job)
{
    if (text_to_int(strsep(&line, "|"), 1, INT64_MAX, &job->id) < 0)
        return false;
    TEXT_SET(job->state, strsep(&line, "|"));
    if (duration_parse(strsep(&line, "|"), &job->used_s) < 0)
        job->used_s = NAN;
    TEXT_SET(job->reason, strsep(&line, "|"));
    TEXT_SET(job->partitions, strsep(&line, "|"));
    TEXT_SET(job->comment, line);
    return line;
}

/* The controller selects by one job id or by a user. For several ids alone, it sends every job that it has.
 */
int slurm_list(const char *ids, struct slurm_jobs *jobs, struct error *error)
{
    AUTO_FREE char *output = NULL;
    char user[32];

    TEXT_FORMAT(user, "--user=%u", getuid());
    int r = run(ARGV("squeue", "--noheader", "--all", "--states=all", "--format=%A|%T|%M|%r|%P|%k", user,
                     ids ? "--jobs" : NULL, ids),
                &output, error);
    size_t lines = 1;

    *jobs = (struct slurm_jobs){0};
    if (r < 0)
        return r == -EPERM && slurm_job_is_unknown(error->text) ? 0 : r;
    for (const char *at = output; (at = strchr(at, '\n')); at++)
        lines++;
    jobs->job = calloc(lines, sizeof(*jobs->job));
    if (!jobs->job)
        return fail_memory(error);
    for (char *rest = output, *line = NULL; (line = strsep(&rest, "\n"));)
        jobs->count += read_job(line, &jobs->job[jobs->count]);
    return 0;
}

int slurm_cancel(int64_t id, struct error *error)
{
    char text[24];

    TEXT_FORMAT(text, "%lld", (long long)id);
    return run(ARGV("scancel", "--quiet", text), NULL, error);
}

/* A job's own variables could hide jobs from squeue, and its libraries could keep squeue from starting. */
static bool is_not_configuration(const char *variable)
{
    return !text_after(variable, "SLURM_CONF=");
}

int slurm_list_unfinished(struct deadline *deadline, char **ids, struct error *error)
{
    char user[32];
    struct spawn child = {.argv = ARGV("squeue", "--noheader", "--all", "--format=%A", user),
                          .withholds = is_not_configuration};

    TEXT_FORMAT(user, "--user=%u", geteuid());
    return spawn_run(&child, deadline, ids, error);
}

/* The job's own options would reach srun in these, and contradict one task for each node. */
static bool steers_srun(const char *variable)
{
    return (text_after(variable, "SLURM_") || text_after(variable, "SRUN_") ||
            text_after(variable, "_SLURM_")) &&
           !text_after(variable, "SLURM_CONF") && !text_after(variable, "SLURM_JOB_ID=") &&
           !text_after(variable, BATCH_VARIABLE "=");
}

static bool is_of_a_job(const char *variable)
{
    return steers_srun(variable) || text_after(variable, "SLURM_JOB_ID=") ||
           text_after(variable, BATCH_VARIABLE "=");
}

int slurm_run_step(const char *const *argv, struct deadline *deadline, char **output, struct error *error)
{
    struct spawn child = {.argv = argv, .withholds = is_of_a_job, .grace_s = SRUN_GRACE_S};
    int r = spawn_run(&child, deadline, output, error);

    return r == -ECHILD ? quote_failure(child.errors, argv[0], error) : r;
}

int slurm_run_on_each_node(int64_t job_id, int64_t nodes, const char *program, const char *argument,
                           struct deadline *deadline, char **output, struct error *error)
{
    char options[4][64];
    struct spawn child = {
        .argv =
            ARGV("srun", options[0], options[1], options[2], "--ntasks-per-node=1", "--overlap",
                 "--export=ALL", "--cpu-bind=none", "--mpi=none", "--wait=0", options[3], program, argument),
        .withholds = steers_srun,
        .grace_s = SRUN_GRACE_S,
    };

    TEXT_FORMAT(options[0], "--jobid=%lld", (long long)job_id);
    TEXT_FORMAT(options[1], "--nodes=%lld", (long long)nodes);
    TEXT_FORMAT(options[2], "--ntasks=%lld", (long long)nodes);
    TEXT_FORMAT(options[3], "--job-name=%s", basename(program));
    return spawn_run(&child, deadline, output, error);
}

bool slurm_has_ended(const struct slurm_job *job)
{
    static const char *const ends[] = {"COMPLETED", "FAILED",   "CANCELLED",     "TIMEOUT",   "NODE_FAIL",
                                       "PREEMPTED", "DEADLINE", "OUT_OF_MEMORY", "BOOT_FAIL", NULL};

    return text_index(ends, job->state) >= 0;
}

/* Without an answer, it may. */
static bool may_fit_partition(const struct slurm_job *job, int64_t nodes)
{
    AUTO_FREE char *list = NULL;
    struct partition partition;
    char names[sizeof(job->partitions)];
    bool fits = partitions_list(DEADLINE(DEADLINE_S), &list, NULL) < 0;

    TEXT_SET(names, job->partitions);
    for (char *rest = names, *name = NULL; !fits && (name = strsep(&rest, ","));)
        fits = partition_find(list, name, &partition) && nodes >= partition.min_nodes &&
               nodes <= partition.max_nodes;
    return fits;
}

bool slurm_will_not_start(const struct slurm_job *job, int64_t nodes)
{
    static const char *const reasons[] = {"PartitionConfig",
                                          "PartitionTimeLimit",
                                          "BadConstraints",
                                          "InvalidAccount",
                                          "InvalidQOS",
                                          "AccountNotAllowed",
                                          "QOSNotAllowed",
                                          "DependencyNeverSatisfied",
                                          NULL};

    if (!text_equal(job->state, "PENDING"))
        return false;
    /* This reason is also given while the nodes that the job needs are down or drained. */
    if (text_equal(job->reason, "PartitionNodeLimit"))
        return !may_fit_partition(job, nodes);
    /* The limits on one job, such as QOSMaxWallDurationPerJobLimit and QOSMinNode, do not pass with time. */
    return text_index(reasons, job->reason) >= 0 || strstr(job->reason, "PerJob") ||
           text_after(job->reason, "QOSMin");
}

/* The limits are named like AssocMaxSubmitJobLimit and QOSGrpSubmitJobsLimit. The general message, which may
 * come alone, stands for any limit. */
bool slurm_refusal_passes(const char *message, bool has_jobs)
{
    return strstr(message, "SubmitJob") || strstr(message, "temporarily") ||
           (has_jobs && strstr(message, "job submit limit"));
}
