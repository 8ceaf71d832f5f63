#include "cli/sweep/slurm.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "common/base/capture.h"
#include "common/base/duration.h"
#include "common/base/text.h"

enum { DEADLINE_MS = 120000, NOT_FOUND = 127 };

/* A user's defaults would hide trials from squeue, make scancel ask, turn one trial into many, or send it to
 * a cluster whose job ids are not this one's. A sweep may also be started from a job that has a build or an
 * image of its own. */
static bool is_withheld(const char *variable)
{
    static const char *const starts[] = {
        "SQUEUE_",          "SCANCEL_",        "SBATCH_WAIT=",   "SBATCH_ARRAY_INX=",
        "SBATCH_CLUSTERS=", "PREBENCH_BUILD=", "PREBENCH_IMAGE="};

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_after(variable, starts[i]))
            return true;
    return false;
}

/* The lines that are errors, or else the first. */
static void quote_failure(char *output, const char *program, struct error *error)
{
    bool any = strstr(output, "error: ");

    error->text[0] = '\0';
    for (char *line = NULL; (line = strsep(&output, "\n")) && (any || !error->text[0]);) {
        const char *cause = any ? strstr(line, "error: ") : line;

        if (cause)
            TEXT_APPEND(error->text, "%s%s", error->text[0] ? "; " : "",
                        cause + (any ? strlen("error: ") : 0));
    }
    if (!error->text[0])
        TEXT_FORMAT(error->text, "%s failed, and did not say why", program);
    TEXT_SET(error->text, error->text);
}

/* Standard error comes mixed in, since Slurm's own words are the best account of a refusal. */
static int run(const char *program, char *const *arguments, char **output, struct error *error)
{
    CLEANUP(wordlist_free) struct wordlist argv = {0};
    CLEANUP(wordlist_free) struct wordlist environment = {0};

    wordlist_split(&argv, "/bin/sh -c 'exec \"$0\" \"$@\" 2>&1'", NULL);
    wordlist_add(&argv, "%s", program);
    for (; *arguments; arguments++)
        wordlist_add(&argv, "%s", *arguments);
    for (char **variable = environ; *variable; variable++)
        if (!is_withheld(*variable))
            wordlist_add(&environment, "%s", *variable);
    if (argv.failed || environment.failed)
        return fail_memory(error);
    int r = capture(argv.word, environment.word, DEADLINE_MS, output, error);

    if (r < 0)
        return fail(error, r, "no answer from %s: %s", program, strerror(-r));
    if (r == NOT_FOUND)
        return fail(error, -ENOENT,
                    "cannot find Slurm's %s; without Slurm, use `prebench run` for each trial", program);
    if (r > 0)
        quote_failure(*output, program, error);
    return r > 0 ? -EPERM : 0;
}

void slurm_add_job(struct wordlist *arguments, const char *tag, const char *folder, size_t number,
                   char *const *command)
{
    char pattern[2 * PATH_MAX] = "";

    for (; *folder; folder++)
        TEXT_APPEND(pattern, *folder == '%' ? "%%%c" : "%c", *folder);
    wordlist_add(arguments, "--output=%s/trial-%zu.out", pattern, number);
    wordlist_add(arguments, "--error=%s/trial-%zu.out", pattern, number);
    wordlist_add(arguments, "--comment=%s", tag);
    wordlist_add(arguments, "--parsable");
    /* sbatch would take a leading dash for an option, and may look a bare name up in PATH. */
    wordlist_add(arguments, "%s%s", command[0][0] == '/' ? "" : "./", command[0]);
    while (*++command)
        wordlist_add(arguments, "%s", *command);
}

int slurm_submit(const struct wordlist *arguments, int64_t *id, struct error *error)
{
    AUTO_FREE char *output = NULL;
    int r = arguments->failed ? fail_memory(error) : run("sbatch", arguments->word, &output, error);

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
    TEXT_SET(job->comment, line);
    return line;
}

int slurm_list(const char *ids, struct slurm_jobs *jobs, struct error *error)
{
    CLEANUP(wordlist_free) struct wordlist arguments = {0};
    AUTO_FREE char *output = NULL;
    size_t lines = 1;

    *jobs = (struct slurm_jobs){0};
    wordlist_split(&arguments, "--noheader --all --states=all --format=%A|%T|%M|%r|%k", NULL);
    if (ids)
        wordlist_add(&arguments, "--jobs=%s", ids);
    else
        wordlist_add(&arguments, "--user=%u", getuid());
    int r = arguments.failed ? fail_memory(error) : run("squeue", arguments.word, &output, error);

    if (r < 0)
        return r == -EPERM && strstr(error->text, "Invalid job id") ? 0 : r;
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
    AUTO_FREE char *output = NULL;
    char text[24];

    TEXT_FORMAT(text, "%lld", (long long)id);
    return run("scancel", (char *[]){"--quiet", text, NULL}, &output, error);
}

bool slurm_has_ended(const struct slurm_job *job)
{
    static const char *const ends[] = {"COMPLETED", "FAILED",   "CANCELLED",     "TIMEOUT",   "NODE_FAIL",
                                       "PREEMPTED", "DEADLINE", "OUT_OF_MEMORY", "BOOT_FAIL", NULL};

    return text_index(ends, job->state) >= 0;
}

bool slurm_will_not_start(const struct slurm_job *job)
{
    static const char *const reasons[] = {"PartitionConfig",          "PartitionNodeLimit",
                                          "PartitionTimeLimit",       "BadConstraints",
                                          "InvalidAccount",           "InvalidQOS",
                                          "AccountNotAllowed",        "QOSNotAllowed",
                                          "DependencyNeverSatisfied", NULL};

    /* The limits on one job, such as QOSMaxWallDurationPerJobLimit and QOSMinNode, do not pass with time. */
    return text_equal(job->state, "PENDING") &&
           (text_index(reasons, job->reason) >= 0 || strstr(job->reason, "PerJob") ||
            text_after(job->reason, "QOSMin"));
}
