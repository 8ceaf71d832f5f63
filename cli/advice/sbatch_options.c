/* How to ask Slurm for a candidate. */
#include <math.h>

#include "cli/advice/candidate.h"
#include "common/base/text.h"
#include "common/base/wordlist.h"

/* Over its longest run: twice the quarter by which good repeats can differ, and more for a guess. */
static const double measured_margin = 1.5;
static const double extrapolated_margin = 2;
/* Slurm's clock also runs while the job is launched and its node calibrated. */
static const double launch_s = 10;

double sbatch_options_limit_s(const struct candidate *candidate)
{
    double margin = candidate->status == STATUS_MEASURED ? measured_margin : extrapolated_margin;
    double limit_s = margin * candidate->longest_s + launch_s;
    double unit_s = limit_s > 3600 ? 300 : 60;

    return candidate->has_time ? ceil(limit_s / unit_s) * unit_s : NAN;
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
    long long minutes = llround(fmin(sbatch_options_limit_s(candidate), 1e12) / 60);

    add_own_options(text, candidate->options);
    text_append(text, SBATCH_OPTIONS_SIZE, "%s--nodes=%lld", text[0] ? " " : "",
                (long long)run->configuration.nodes);
    /* A trial's tasks follow from its script and its sweep's options. Defaults stay unsaid: scripts can tell.
     */
    if (!candidate->options && booking->tasks > run->configuration.nodes)
        text_append(text, SBATCH_OPTIONS_SIZE, " --ntasks=%lld", (long long)booking->tasks);
    if (!candidate->options && booking->cpus_per_task > 1)
        text_append(text, SBATCH_OPTIONS_SIZE, " --cpus-per-task=%lld", (long long)booking->cpus_per_task);
    add(text, "partition", booking->partition);
    add(text, "constraint", booking->constraint);
    text_append(text, SBATCH_OPTIONS_SIZE, "%s --time=%lld:%02lld:00",
                booking->sharing == SHARING_EXCLUSIVE ? " --exclusive" : "", minutes / 60, minutes % 60);
    add(text, run->named ? "prebench-workload" : "prebench", run->named ? run->workload : "on");
    add(text, "prebench-image", run->image);
    if (!run_build_is_image(run))
        add(text, "prebench-build", run->configuration.build);
}
