#include "spank_prebench/place_choice.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "common/slurm/job_info.h"
#include "common/slurm/names.h"
#include "common/slurm/partitions.h"
#include "common/slurm/time_limit.h"
#include "spank_prebench/slurm_options.h"

struct value {
    char text[1024];
};

static struct value given(const char *option)
{
    struct value value;

    slurm_options_get(option, value.text, sizeof(value.text));
    return value;
}

static bool has_any(const char *const *options)
{
    while (*options && !slurm_options_have(*options))
        options++;
    return *options;
}

static int64_t count_at(const json_t *configuration, const char *key)
{
    return json_integer_value(json_object_get(configuration, key));
}

double choice_number(const struct choice *choice, const char *key)
{
    const json_t *value = json_object_get(choice->configuration, key);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

bool advice_has_one_size(const json_t *advice)
{
    return count_at(advice, "other_sizes") == 0;
}

/* Each of these returns false if the user's option contradicts the runs, and otherwise adds what is open. */
static bool fill_text(struct choice *choice, const char *option, const char *own, const char *had)
{
    if (!own[0] && had[0])
        wordlist_add(&choice->options, "%s=%s", option, had);
    return !own[0] || !had[0] || text_equal(own, had);
}

static bool fill_partition(struct choice *choice)
{
    const char *had = json_text_at(choice->configuration, "partition");
    struct value own = given("partition");

    return text_lists(own.text, ',', had) || fill_text(choice, "partition", own.text, had);
}

/* Slurm chooses within a range, so the time of these runs is sure only if they had its fewest nodes. */
static bool fill_nodes(struct choice *choice, bool implied)
{
    int64_t nodes = count_at(choice->configuration, "nodes");

    if (slurm_options_have("nodes"))
        return strtoll(given("nodes").text, NULL, 10) == nodes;
    if (!implied)
        wordlist_add(&choice->options, "nodes=%lld", (long long)nodes);
    return true;
}

static bool agrees(const char *option, int64_t had)
{
    return !had || !slurm_options_have(option) || strtoll(given(option).text, NULL, 10) == had;
}

static bool fill_cores(struct choice *choice)
{
    const json_t *had = choice->configuration;
    int64_t nodes = count_at(had, "nodes");
    int64_t tasks = count_at(had, "tasks");
    int64_t threads = count_at(had, "cpus_per_task");
    int64_t cpus = count_at(had, "cpus");
    int64_t per_node = (tasks + nodes - 1) / nodes;
    bool counted = has_any(ARGV("ntasks", "ntasks-per-node", "tasks-per-node", "ntasks-per-core",
                                "ntasks-per-socket", "ntasks-per-gpu", "gpus-per-task"));
    bool sized = has_any(ARGV("cpus-per-task", "cpus-per-gpu", "mincpus"));

    if (!agrees("ntasks", tasks) || !agrees("ntasks-per-node", per_node) ||
        !agrees("tasks-per-node", per_node) || !agrees("cpus-per-task", threads))
        return false;
    if (!counted && tasks > nodes && tasks % nodes == 0)
        wordlist_add(&choice->options, "ntasks-per-node=%lld", (long long)per_node);
    else if (!counted && tasks > nodes)
        wordlist_add(&choice->options, "ntasks=%lld", (long long)tasks);
    if (!sized && threads > 1)
        wordlist_add(&choice->options, "cpus-per-task=%lld", (long long)threads);
    /* A table may give only the CPUs. */
    if (!tasks && !counted && !sized && cpus > nodes)
        wordlist_add(&choice->options, "mincpus=%lld", (long long)((cpus + nodes - 1) / nodes));
    return tasks || !slurm_options_have("ntasks") || strtoll(given("ntasks").text, NULL, 10) >= nodes;
}

/* Whole nodes make no run slower, so the user's --exclusive fits any. */
static bool fill_sharing(struct choice *choice)
{
    if (!text_equal(json_text_at(choice->configuration, "sharing"), "exclusive") ||
        slurm_options_have("exclusive"))
        return true;
    wordlist_add(&choice->options, "exclusive=exclusive");
    return !slurm_options_have("oversubscribe");
}

static void fill_memory(struct choice *choice)
{
    const json_t *memory = json_object_get(choice->configuration, "memory");

    if (has_any(ARGV("mem", "mem-per-cpu", "mem-per-gpu")))
        return;
    const char *option = json_text_at(memory, "per_node")[0] ? "mem" : "mem-per-cpu";
    const char *size = json_text_at(memory, text_equal(option, "mem") ? "per_node" : "per_cpu");

    /* sbatch exits on a bad value, and this one may come from an imported file. */
    if (is_memory_size(size))
        fill_text(choice, option, "", size);
}

static bool fill_build(struct choice *choice, const struct settings *settings)
{
    const char *image = json_text_at(choice->configuration, "image");
    const char *build = json_text_at(choice->configuration, "prebench_build");

    /* The runs name an archive by its whole path, and the user may not have. */
    if (settings->image[0] && !text_equal(basename(settings->image), basename(image)))
        return false;
    return (settings->image[0] || fill_text(choice, "prebench-image", "", image)) &&
           fill_text(choice, "prebench-build", settings->build, build);
}

static bool fill_time(struct choice *choice, const char *partitions, bool wanted)
{
    struct partition partition = {.up = true, .max_time_s = INFINITY, .max_nodes = INT64_MAX};
    const char *had = json_text_at(choice->configuration, "partition");
    int64_t nodes = count_at(choice->configuration, "nodes");
    struct value own = given("partition");
    double limit_s = choice_number(choice, "time_limit_s");

    if (partitions && (had[0] || !strchr(own.text, ',')) &&
        !partition_find(partitions, had[0] ? had : own.text, &partition))
        return false;
    if (wanted && !slurm_options_have("time") && !slurm_options_have("time-min"))
        wordlist_add(&choice->options, "time=%s",
                     time_limit_format(fmin(fmin(limit_s, partition.max_time_s), 365 * 86400)).text);
    return partition.up && nodes >= partition.min_nodes && nodes <= partition.max_nodes &&
           choice_number(choice, "total_s") < partition.max_time_s;
}

/* A heterogeneous job and a step have no partition, and a run outside Slurm has no options for sbatch. */
static bool is_usable(const json_t *configuration)
{
    const char *cluster = json_text_at(configuration, "cluster");
    const char *here = slurm_options_cluster();

    return json_text_at(configuration, SLURM_SBATCH)[0] && count_at(configuration, "nodes") > 0 &&
           !json_is_true(json_object_get(configuration, "doubtful")) &&
           (!cluster[0] ||
            ((!here[0] || text_equal(cluster, here)) && json_text_at(configuration, "partition")[0]));
}

static bool fits_own_time(const struct choice *choice)
{
    double own_s = 0;

    return duration_parse(given("time").text, &own_s) < 0 || own_s <= 0 ||
           choice_number(choice, "most_s") < own_s;
}

/* The advice has the fastest first, and that breaks ties. A choice that is too slow for the user's own time
 * limit comes last, and of those the fastest is the best. */
static bool is_better(const struct choice *choice, const struct choice *other, enum aim aim)
{
    if (!fits_own_time(choice) || !fits_own_time(other))
        return fits_own_time(choice);
    return aim == AIM_CHEAPEST && choice_number(choice, "cost_s") < choice_number(other, "cost_s");
}

static void insert(struct choices *choices, struct choice *choice, enum aim aim)
{
    size_t at = 0;

    while (at < choices->count && !is_better(choice, &choices->item[at], aim))
        at++;
    if (at == CHOICES_MAX)
        return;
    if (choices->count == CHOICES_MAX)
        wordlist_free(&choices->item[--choices->count].options);
    memmove(choices->item + at + 1, choices->item + at, (choices->count++ - at) * sizeof(*choice));
    choices->item[at] = *choice;
    choice->options = (struct wordlist){0};
}

void choices_gather(struct choices *choices, const json_t *advice, const struct settings *settings,
                    const char *partitions)
{
    const json_t *all = json_object_get(advice, "configurations");
    bool implied = has_any(ARGV("nodelist", "nodefile", "gpus"));
    int64_t fewest = INT64_MAX;

    for (size_t i = 0; i < json_array_size(all); i++)
        if (is_usable(json_array_get(all, i)) && count_at(json_array_get(all, i), "nodes") < fewest)
            fewest = count_at(json_array_get(all, i), "nodes");
    for (size_t i = 0; i < json_array_size(all); i++) {
        struct choice choice = {json_array_get(all, i), .wait_s = NAN};
        const json_t *had = choice.configuration;

        /* Where other options decide the nodes, the runs on the fewest give the safest time limit. */
        if (is_usable(had) && (!implied || slurm_options_have("nodes") || count_at(had, "nodes") == fewest) &&
            fill_partition(&choice) && fill_nodes(&choice, implied) && fill_cores(&choice) &&
            fill_text(&choice, "constraint", given("constraint").text, json_text_at(had, "constraint")) &&
            fill_sharing(&choice) && fill_build(&choice, settings) &&
            fill_time(&choice, partitions, advice_has_one_size(advice))) {
            if (advice_has_one_size(advice))
                fill_memory(&choice);
            insert(choices, &choice, settings->place);
        }
        wordlist_free(&choice.options);
    }
}

void choices_free(struct choices *choices)
{
    while (choices->count)
        wordlist_free(&choices->item[--choices->count].options);
}
