/* How to ask Slurm for a candidate. */
#include <math.h>

#include "cli/advice/candidate.h"
#include "common/base/text.h"
#include "common/base/wordlist.h"
#include "common/slurm/time_limit.h"

/* Over its longest run: twice the quarter by which good repeats can differ, and more for a guess. */
static const double measured_margin = 1.5;
static const double extrapolated_margin = 2;
/* Slurm's clock also runs while the job is launched and its node calibrated. */
static const double launch_s = 10;

double sbatch_options_limit_s(const struct candidate *candidate)
{
    double margin = candidate->status == STATUS_MEASURED ? measured_margin : extrapolated_margin;

    return candidate->has_time ? time_limit_round(margin * candidate->longest_s + launch_s) : NAN;
}

static void add(char *text, const char *option, const char *value)
{
    if (!value[0])
        return;
    text_append(text, SBATCH_OPTIONS_SIZE, " --%s=", option);
    wordlist_append_quoted(text, SBATCH_OPTIONS_SIZE, value);
}

/* A sweep's options come from the store, and so from any file that was imported: they are quoted afresh. */
static void add_own_options(char *text, const char *options)
{
    CLEANUP(wordlist_free) struct wordlist words = {0};

    if (!options || wordlist_split(&words, options, NULL) < 0)
        return;
    for (size_t i = 0; i < words.count; i++) {
        text_append(text, SBATCH_OPTIONS_SIZE, "%s", text[0] ? " " : "");
        wordlist_append_quoted(text, SBATCH_OPTIONS_SIZE, words.word[i]);
    }
}

void sbatch_options_write(const struct candidate *candidate, char text[SBATCH_OPTIONS_SIZE])
{
    const struct record *run = candidate->run;
    const struct booking *booking = &run->booking;

    text[0] = '\0';
    if (!candidate->has_time || text_after(run->job, "run-") ||
        text_equal(run->configuration.environment, "kubernetes"))
        return;
    int64_t nodes = run->configuration.nodes;

    add_own_options(text, candidate->options);
    text_append(text, SBATCH_OPTIONS_SIZE, "%s--nodes=%lld", text[0] ? " " : "", (long long)nodes);
    /* Defaults stay unsaid, since a script can tell whether an option was given. */
    if (booking->tasks > nodes)
        text_append(text, SBATCH_OPTIONS_SIZE, " --ntasks=%lld", (long long)booking->tasks);
    if (booking->tasks > nodes && booking->tasks % nodes == 0)
        text_append(text, SBATCH_OPTIONS_SIZE, " --ntasks-per-node=%lld",
                    (long long)(booking->tasks / nodes));
    if (booking->cpus_per_task > 1)
        text_append(text, SBATCH_OPTIONS_SIZE, " --cpus-per-task=%lld", (long long)booking->cpus_per_task);
    /* A table may give only the CPUs. */
    if (!booking->tasks && run->configuration.cpus > nodes && booking->sharing != SHARING_EXCLUSIVE)
        text_append(text, SBATCH_OPTIONS_SIZE, " --mincpus=%lld",
                    (long long)((run->configuration.cpus + nodes - 1) / nodes));
    add(text, "mem", booking->memory.per_node);
    add(text, "mem-per-cpu", booking->memory.per_cpu);
    add(text, "partition", booking->partition);
    add(text, "constraint", booking->constraint);
    text_append(text, SBATCH_OPTIONS_SIZE, "%s --time=%s",
                booking->sharing == SHARING_EXCLUSIVE ? " --exclusive" : "",
                time_limit_format(sbatch_options_limit_s(candidate)).text);
    add(text, run->named ? "prebench-workload" : "prebench", run->named ? run->workload : "on");
    add(text, "prebench-image", run->image);
    if (!run_build_is_image(run))
        add(text, "prebench-build", run->configuration.build);
}
