/* The plugin in sbatch, salloc and srun. */
#include <string.h>

#include "common/base/identity.h"
#include "common/base/text.h"
#include "common/slurm/names.h"
#include "spank_prebench/place.h"
#include "spank_prebench/slurm_options.h"

static bool differs(const char *option, const char *agreeable)
{
    char value[64];

    slurm_options_get(option, value, sizeof(value));
    return slurm_options_have(option) && strcasecmp(value, agreeable) != 0;
}

/* The user's option that contradicts one thread on each core, or NULL. */
static const char *own_binding(void)
{
    if (slurm_options_have("cpu-bind"))
        return "--cpu-bind";
    if (differs("hint", "nomultithread"))
        return "--hint";
    if (differs("threads-per-core", "1"))
        return "--threads-per-core";
    if (differs("ntasks-per-core", "1"))
        return "--ntasks-per-core";
    return slurm_options_have("extra-node-info") ? "--extra-node-info" : NULL;
}

/* For a step, --exclusive and --threads-per-core would change its size, and could not change the job's. */
static bool is_step(void)
{
    return spank_context() == S_CTX_LOCAL && (slurm_options_have("jobid") || getenv("SLURM_JOB_ID"));
}

/* Given only --cpus-per-task, srun starts as many tasks as fit the allocation. A larger allocation must not
 * make copies of the program. */
static void keep_task_count(void)
{
    static const char *const counts[] = {
        "exclusive",       "ntasks",         "ntasks-per-node", "tasks-per-node", "ntasks-per-socket",
        "ntasks-per-core", "ntasks-per-gpu", "gpus-per-task",   "mincpus"};

    if (spank_context() != S_CTX_LOCAL || !slurm_options_have("cpus-per-task"))
        return;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (slurm_options_have(counts[i]))
            return;
    slurm_options_set("ntasks-per-node", "1");
}

static void ask_for_nodes(void)
{
    keep_task_count();
    if (slurm_options_have("oversubscribe") || differs("exclusive", "exclusive"))
        plugin_say("exclusive=require overrides --%s",
                   slurm_options_have("oversubscribe") ? "oversubscribe" : "exclusive's value");
    if (slurm_options_set("exclusive", "exclusive"))
        setenv(WHOLE_NODES_VARIABLE, "1", 1);
    else
        plugin_say("cannot ask this release of Slurm for whole nodes; add --exclusive");
}

static void ask_for_cores(const struct settings *settings)
{
    if (slurm_options_have("hint") || slurm_options_have("threads-per-core"))
        return;
    if (!slurm_options_set("threads-per-core", "1"))
        plugin_say("cannot ask this release of Slurm for whole cores; add --threads-per-core=1");
    /* The job's output gives the numbers, and srun's user sees that a moment later. */
    else if (settings->origin[SETTING_BIND] == ORIGIN_USER && spank_context() == S_CTX_ALLOCATOR &&
             !slurm_options_have("exclusive") && !slurm_options_have("quiet"))
        plugin_say("bind=cores takes a whole core for each CPU: where a core has several threads, the job is "
                   "charged for all of them");
}

/* The controller does not tell a job's --signal to anybody. */
static void pass_signal_time(void)
{
    char value[64];

    slurm_options_get("signal", value, sizeof(value));
    const char *at = strchr(value, '@');

    /* Slurm leaves out its default time. */
    if (value[0])
        setenv(SIGNAL_TIME_VARIABLE, at ? at + 1 : "60", 1);
    else
        unsetenv(SIGNAL_TIME_VARIABLE);
}

static void pass_booking(void)
{
    static const char *const others[] = {
        "exclusive",         "prefer",         "signal",          "hint",           "threads-per-core",
        "core-spec",         "thread-spec",    "ntasks-per-core", "ntasks-per-gpu", "gpus-per-task",
        "ntasks-per-socket", "tasks-per-node", "extra-node-info", "cpus-per-gpu",   "overcommit"};
    char tasks[16];
    char cpus[16];
    char constraint[128];
    char booking[sizeof(tasks) + sizeof(cpus) + sizeof(constraint)];

    unsetenv(BOOKING_VARIABLE);
    if (!text_equal(program_invocation_short_name, SLURM_SBATCH))
        return;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (slurm_options_have(others[i]))
            return;
    slurm_options_get(slurm_options_have("ntasks") ? "ntasks" : "ntasks-per-node", tasks, sizeof(tasks));
    slurm_options_get("cpus-per-task", cpus, sizeof(cpus));
    slurm_options_get("constraint", constraint, sizeof(constraint));
    TEXT_FORMAT(booking, "%s %s %s", tasks[0] ? tasks : "1", cpus[0] ? cpus : "1", constraint);
    /* A release that hides its options would seem to have been given none. */
    if (slurm_options_are_known())
        setenv(BOOKING_VARIABLE, booking, 1);
}

static void resolve(const struct plugin *plugin, struct subject *subject, struct settings *settings)
{
    CLEANUP(policy_free) struct policy policy = {.sections = NULL};
    CLEANUP(identity_free) struct identity self = {0};
    struct error error;

    /* A submit host need not have the nodes' policy file. */
    if (plugin_load_policy(plugin, &policy, &error) == -EINVAL && options_any(&plugin->options))
        plugin_say("the site's policy has a fault, which its admin should fix: %s", error.text);
    slurm_options_get("partition", subject->partition, sizeof(subject->partition));
    slurm_options_get("qos", subject->qos, sizeof(subject->qos));
    slurm_options_get("account", subject->account, sizeof(subject->account));
    policy_resolve(&policy, subject, &plugin->options, settings);
    if (policy_has_names(&policy) && policy_may_watch(&policy, NULL, settings) &&
        identity_of_self(&self) == 0) {
        policy_identify(&policy, self.uid, self.groups, self.group_count, subject);
        policy_resolve(&policy, subject, &plugin->options, settings);
    }
    /* The default partition, QOS and account are not known here, and their sections could still allow the
     * value. */
    for (int i = 0; i < SETTING_COUNT; i++)
        settings->overruled[i] &= !policy_varies_by_placement(&policy, i);
}

static void pass_memory(const char *option, const char *variable)
{
    char value[64];

    slurm_options_get(option, value, sizeof(value));
    /* Slurm leaves out the unit for megabytes. */
    if (value[0] && !value[strspn(value, "0123456789")])
        TEXT_APPEND(value, "M");
    if (value[0])
        setenv(variable, value, 1);
    else
        unsetenv(variable);
}

void submit_prepare(struct plugin *plugin)
{
    struct subject subject = {0};
    struct settings settings;
    const char *own = own_binding();

    if (own)
        setenv(OWN_BINDING_VARIABLE, own, 1);
    else
        unsetenv(OWN_BINDING_VARIABLE);
    if (is_step() && !options_any(&plugin->options))
        return;
    resolve(plugin, &subject, &settings);
    plugin_say_overruled(&settings);
    if (is_step())
        return;
    /* The partition that it chooses may have a section in the policy. */
    if (settings.enabled && settings.place && place_job(plugin, &settings))
        resolve(plugin, &subject, &settings);
    pass_memory("mem", MEMORY_VARIABLE);
    pass_memory("mem-per-cpu", MEMORY_PER_CPU_VARIABLE);
    pass_signal_time();
    unsetenv(WHOLE_NODES_VARIABLE);
    if (settings.enabled && settings.exclusive == EXCLUSIVE_REQUIRE)
        ask_for_nodes();
    if (settings.enabled && settings.bind == BIND_CORES && !own)
        ask_for_cores(&settings);
    pass_booking();
}
