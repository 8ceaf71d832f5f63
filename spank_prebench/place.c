#include "spank_prebench/place.h"

#include <math.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/linux/prefix.h"
#include "common/slurm/partitions.h"
#include "spank_prebench/place_choice.h"
#include "spank_prebench/slurm_options.h"

#define TASKS_VARIABLE "SLURM_PREBENCH_TASKS"

static const double store_deadline_s = 1;
static const double controller_deadline_s = 3;
/* Each question takes the controller's write lock, and uses up a job id. */
enum { QUEUES_ASKED_MAX = 6 };

/* In a process of its own, which can be left behind on a store that does not answer. */
static int ask_advice(const struct plugin *plugin, const char *workload, json_t **advice, struct error *error)
{
    AUTO_FREE char *output = NULL;
    char command[PATH_MAX];

    if (prefix_path("bin/prebench", command, sizeof(command)) < 0)
        return fail(error, -ENOENT, "the command prebench is not installed beside the plugin");
    const char *config = plugin->config ? plugin->config : policy_site_path();
    struct spawn child = {.argv = config
                                      ? ARGV(command, "advise", "--json", "--config", config, "--", workload)
                                      : ARGV(command, "advise", "--json", "--", workload)};
    int r = spawn_run(&child, DEADLINE(store_deadline_s), &output, error);

    if (r == -ETIMEDOUT)
        return fail(error, r, "the store did not answer within %s", DURATION(store_deadline_s));
    if (r < 0)
        return fail(error, r, "%s",
                    strstr(error->text, "prebench: ") ? strstr(error->text, "prebench: ") + 10 : error->text);
    *advice = json_loads(output, 0, NULL);
    return *advice ? 0 : fail(error, -EBADMSG, "the advice cannot be read");
}

/* The user's options that decide when a job starts, and the choice's. */
static void ask_wait(struct choice *choice, struct deadline *deadline)
{
    static const char *const copied[] = {
        "account", "qos",  "reservation", "partition", "nodes",         "ntasks",       "ntasks-per-node",
        "time",    "mem",  "mem-per-cpu", "exclusive", "cpus-per-task", "constraint",   "exclude",
        "gres",    "gpus", "nodelist",    "licenses",  "gpus-per-node", "gpus-per-task"};
    CLEANUP(wordlist_free) struct wordlist options = {0};
    char value[4096];

    for (size_t i = 0; i < COUNT_OF(copied); i++) {
        slurm_options_get(copied[i], value, sizeof(value));
        if (value[0])
            wordlist_add(&options, "--%s=%s", copied[i], value);
    }
    for (size_t i = 0; i < choice->options.count; i++)
        if (!text_after(choice->options.word[i], "prebench-"))
            wordlist_add(&options, "--%s", choice->options.word[i]);
    choice->wait_s = submission_wait_s(&options, deadline);
}

static bool queue_alike(const struct choice *a, const struct choice *b)
{
    static const char *const keys[] = {"partition", "constraint", "sharing", "nodes", "cpus"};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!json_equal(json_object_get(a->configuration, keys[i]),
                        json_object_get(b->configuration, keys[i])))
            return false;
    return true;
}

static double end_s(const struct choice *choice)
{
    return choice->wait_s + choice_number(choice, "total_s");
}

/* The fastest come first, so none after one that starts at once can end sooner. */
static const struct choice *choose_soonest(struct choices *choices)
{
    struct deadline deadline = deadline_of(controller_deadline_s);
    const struct choice *best = NULL;
    int asked = 0;

    for (struct choice *choice = choices->item; choice < choices->item + choices->count; choice++) {
        const struct choice *like = choices->item;

        if (asked == QUEUES_ASKED_MAX || (best && choice_number(choice, "total_s") >= end_s(best)))
            break;
        while (like < choice && !queue_alike(like, choice))
            like++;
        if (like < choice)
            continue;
        asked++;
        ask_wait(choice, &deadline);
        if (isfinite(choice->wait_s) && (!best || end_s(choice) < end_s(best)))
            best = choice;
    }
    return best ? best : choices->item;
}

/* sbatch has worked out these variables before the plugin is asked, and Slurm's node only corrects some that
 * are set. Where sbatch has a task count of its own, it writes that over ours, so place_correct_tasks is
 * needed. */
static void set_variable(const char *option, const char *value)
{
    static const char *const variables[][2] = {{"ntasks", TASKS_VARIABLE},
                                               {"ntasks", "SLURM_NTASKS"},
                                               {"ntasks", "SLURM_NPROCS"},
                                               {"ntasks-per-node", "SLURM_NTASKS_PER_NODE"},
                                               {"cpus-per-task", "SLURM_CPUS_PER_TASK"}};

    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (text_equal(variables[i][0], option))
            setenv(variables[i][1], value, 1);
}

void place_correct_tasks(spank_t spank)
{
    char tasks[16];

    job_text(spank, TASKS_VARIABLE, tasks, sizeof(tasks));
    if (!tasks[0])
        return;
    job_set(spank, "SLURM_NTASKS", tasks);
    job_set(spank, "SLURM_NPROCS", tasks);
    job_set(spank, TASKS_VARIABLE, NULL);
}

static bool set_option(struct plugin *plugin, const char *option, const char *value)
{
    if (text_after(option, "prebench-"))
        return plugin_give_option(plugin, setting_find(text_after(option, "prebench-")), value);
    set_variable(option, value);
    return slurm_options_set(option, value);
}

/* Likewise, it has multiplied the tasks on each node by the nodes that it knew of. */
static void count_tasks(struct plugin *plugin, const struct choice *choice)
{
    char text[32];

    slurm_options_get(slurm_options_have("tasks-per-node") ? "tasks-per-node" : "ntasks-per-node", text,
                      sizeof(text));
    double tasks = strtod(text, NULL) * choice_number(choice, "nodes");

    if (tasks > 0 && slurm_options_have("nodes") && !slurm_options_have("ntasks") &&
        TEXT_FORMAT(text, "%.0f", tasks))
        set_option(plugin, "ntasks", text);
}

static void apply(struct plugin *plugin, const struct choice *choice, char *text, size_t size)
{
    bool reshaped = false;

    for (size_t i = 0; i < choice->options.count; i++) {
        AUTO_FREE char *option = strdup(choice->options.word[i]);
        char *value = option;

        if (!strsep(&value, "=") || !set_option(plugin, option, value))
            continue;
        reshaped |= text_equal(option, "nodes") || text_equal(option, "ntasks-per-node");
        text_append(text, size, " --%s%s", option, text_equal(option, "exclusive") ? "" : "=");
        if (!text_equal(option, "exclusive"))
            wordlist_append_quoted(text, size, value);
    }
    if (reshaped)
        count_tasks(plugin, choice);
}

static void give_reason(const struct choice *choice, size_t count, const struct settings *settings,
                        char *text, size_t size)
{
    long long runs = llround(choice_number(choice, "runs"));
    bool soonest = isfinite(choice->wait_s);

    if (count == 1)
        text_format(text, size, "Only this configuration of '%s' fits", settings->workload);
    else
        text_format(text, size, "Of the %zu configurations of '%s' that fit, this one %s", count,
                    settings->workload,
                    soonest                           ? "should end first"
                    : settings->place == AIM_CHEAPEST ? "is the cheapest"
                                                      : "is the fastest");
    text_append(text, size, ": it takes %s (%s from %lld run%s)", DURATION(choice_number(choice, "total_s")),
                json_text_at(choice->configuration, "standing"), runs, text_plural(runs));
    if (soonest)
        text_append(text, size, ", and Slurm expects it to start %s%s",
                    choice->wait_s < 1 ? "at once" : "in ",
                    choice->wait_s < 1 ? "" : DURATION(choice->wait_s));
    else if (settings->place == AIM_SOONEST)
        text_append(text, size, ". Slurm did not say when it would start");
}

static int place(struct plugin *plugin, const struct settings *settings, struct error *error)
{
    CLEANUP(choices_free) struct choices choices = {0};
    AUTO_JSON json_t *advice = NULL;
    AUTO_FREE char *partitions = NULL;
    char options[2048] = "";
    char reason[600];

    if (spank_context() != S_CTX_ALLOCATOR)
        return fail(error, -EINVAL, "only sbatch and salloc can place a job");
    if (!slurm_options_are_known() || slurm_options_have("clusters"))
        return fail(error, -EINVAL, "prebench cannot read the options of this Slurm, or of another cluster");
    if (!settings->workload[0])
        return fail(error, -EINVAL, "it has no --prebench-workload, which names the runs to go by");
    if (ask_advice(plugin, settings->workload, &advice, error) < 0)
        return -ENOENT;
    bool listed = partitions_list(DEADLINE(controller_deadline_s), &partitions, NULL) == 0;

    choices_gather(&choices, advice, settings, listed ? partitions : NULL);
    if (!choices.count)
        return fail(
            error, -ENOENT,
            "no good run of '%s' fits both your options and this cluster; `prebench advise` lists the runs",
            settings->workload);
    const struct choice *choice = settings->place == AIM_SOONEST ? choose_soonest(&choices) : choices.item;

    apply(plugin, choice, options, sizeof(options));
    if (!options[0])
        return fail(error, -ENOENT, "your options leave nothing open");
    give_reason(choice, choices.count, settings, reason, sizeof(reason));
    plugin_say(
        "place=%s: chose%s. %s.%s", aim_names[settings->place], options, reason,
        advice_has_one_size(advice)
            ? ""
            : " The workload has runs of several problem sizes, so no time limit or memory is chosen.");
    return 0;
}

bool place_job(struct plugin *plugin, const struct settings *settings)
{
    struct error error;

    if (getenv(TRIAL_SUBMISSION_VARIABLE))
        return false;
    int r = place(plugin, settings, &error);

    if (r < 0)
        plugin_say("place=%s: the job is submitted unchanged: %s", aim_names[settings->place], error.text);
    return r == 0;
}
