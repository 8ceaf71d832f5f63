#include "spank_prebench/launch.h"

#include <string.h>

#include "common/base/text.h"
#include "spank_prebench/cores.h"
#include "spank_prebench/cpu/cpu_check.h"
#include "spank_prebench/placement/runtime.h"
#include "spank_prebench/spank_job.h"
#include "spank_prebench/submit.h"

/* A watched script's options are withheld from its commands, but these two must reach its steps. */
#define BIND_VARIABLE "SLURM_PREBENCH_BIND"
#define REQUIRE_VARIABLE "SLURM_PREBENCH_REQUIRE"

/* A job that is ending, or being suspended for this one, takes a few seconds over it. */
enum { LEAVING_POLLS = 25, LEAVING_PAUSE_US = 200000 };

static void hand_down(spank_t spank, const struct settings *settings)
{
    job_set(spank, BIND_VARIABLE, settings->enabled ? bind_names[settings->bind] : NULL);
    job_set(spank, REQUIRE_VARIABLE, settings->enabled && settings->require[0] ? settings->require : NULL);
}

/* The variables are the user's to change, so they count as the user's options, under the policy's locks. */
static void inherit(spank_t spank, const struct launch_context *context, struct settings *settings)
{
    struct options borrowed = *context->options;

    if (!options_value(&borrowed, SETTING_BIND))
        borrowed.value[SETTING_BIND] = (char *)job_get(spank, BIND_VARIABLE);
    if (!borrowed.value[SETTING_REQUIRE])
        borrowed.value[SETTING_REQUIRE] = (char *)job_get(spank, REQUIRE_VARIABLE);
    policy_resolve(context->policy, &context->start->subject, &borrowed, settings);
    /* The script was checked when it began. A neighbour that came since is no reason to lose its work. */
    if (settings->origin[SETTING_EXCLUSIVE] != ORIGIN_USER)
        settings->exclusive = EXCLUSIVE_OFF;
}

void launch_prepare(spank_t spank, struct launch *launch, const struct launch_context *context)
{
    struct settings settings = *context->settings;
    char cache[PATH_MAX];

    launch->node = context->node;
    launch->batch = context->start->step_id == STEP_BATCH;
    launch->under_batch = context->start->under_batch;
    job_text(spank, OWN_BINDING_VARIABLE, launch->own_binding, sizeof(launch->own_binding));
    spank_unsetenv(spank, OWN_BINDING_VARIABLE);
    spank_unsetenv(spank, "PREBENCH_CPUS");
    /* mpirun starts its daemons by srun, and the variables were set for their ranks. */
    if (launch->batch || !job_argv(spank)[0] || !is_launcher(job_argv(spank)[0]))
        runtime_forget(&(struct environment){job_get, job_set, spank});
    if (launch->batch)
        hand_down(spank, &settings);
    else if (launch->under_batch)
        inherit(spank, context, &settings);
    if (!settings.enabled)
        return;
    launch->exclusive = settings.exclusive;
    launch->bind = settings.bind;
    TEXT_SET(launch->require, settings.require);
    launch->tasks = launch->batch ? 1 : (int)job_item(spank, S_JOB_LOCAL_TASK_COUNT);
    launch->barrier = task_barrier_create(launch->tasks);
    isa_of_node(launch->features);
    spank_setenv(spank, "PREBENCH_ISA", isa_level(launch->features), 1);
    if (launch->exclusive != EXCLUSIVE_OFF)
        neighbours_locate(&launch->search, launch->node, context->start->job_id);
    if (launch->exclusive == EXCLUSIVE_REQUIRE || cores_need_topology(spank, launch)) {
        int r = policy_expand(context->policy->runtime_dir, launch->node, cache, sizeof(cache), NULL);

        topology_load(&launch->topology, r == 0 ? cache : NULL, &launch->topology_fault);
    }
}

/* In a container the program's path means another file. */
static bool runs_in_container(spank_t spank)
{
    for (char **entry = job_variables(spank); *entry; entry++)
        if (text_after(*entry, "SLURM_CONTAINER=") ||
            (strstr(*entry, "SLURM_SPANK_OPTION_") && strstr(*entry, "_container_")))
            return true;
    return false;
}

static bool cpu_fits(spank_t spank, const struct launch *launch, struct claim *claim)
{
    /* What a script will run is not known: it may well choose by PREBENCH_ISA. */
    const char *program = launch->batch || runs_in_container(spank) ? NULL : job_argv(spank)[0];
    struct cpu_check check = {launch->node, launch->features, launch->require, program, job_variables(spank)};
    char missing[ISA_LIST_SIZE];

    if (cpu_check(&check, missing, &claim->notices))
        return true;
    if (launch->batch)
        TEXT_SET(claim->missing, missing);
    return false;
}

static size_t count_others(spank_t spank, struct launch *launch)
{
    struct neighbour_search *search = &launch->search;
    int64_t components = job_number(spank, "SLURM_HET_SIZE");
    int64_t leader = job_number(spank, "SLURM_JOB_ID");
    int64_t own = job_item(spank, S_JOB_ID);
    bool heterogeneous = leader <= own && own < leader + components;
    struct neighbours neighbours;

    search->own_first = heterogeneous ? leader : own;
    search->own_last = heterogeneous ? leader + components - 1 : own;
    /* Some releases open the socket only after the plugin's first hooks. */
    neighbours_locate(search, launch->node, own);
    neighbours_find(search, &neighbours);
    for (int polls = 0; neighbours.count && launch->exclusive == EXCLUSIVE_REQUIRE && polls < LEAVING_POLLS;
         polls++) {
        usleep(LEAVING_PAUSE_US);
        neighbours_find(search, &neighbours);
    }
    return neighbours.count;
}

/* This never refuses: a job with the whole node also lacks the cores that the site keeps for the system. */
static void check_cores(spank_t spank, const struct launch *launch, struct notices *notices)
{
    const struct topology *topology = &launch->topology;
    int all = topology->count ? topology->thread[topology->count - 1].core + 1 : 0;
    int held = job_cores(spank, S_JOB_ALLOC_CORES);

    if (held && held < all && !job_number(spank, WHOLE_NODES_VARIABLE))
        notices_add(notices, "shared_node",
                    "Give --prebench-exclusive=require or --exclusive where the job is submitted",
                    "the job holds %d of the %d cores of %s, so other jobs may join it", held, all,
                    launch->node);
}

/* Returns false if the step is refused; the last notice then says why. */
static bool sharing_fits(spank_t spank, struct launch *launch, struct notices *notices)
{
    bool required = launch->exclusive == EXCLUSIVE_REQUIRE;
    size_t others = launch->exclusive == EXCLUSIVE_OFF ? 0 : count_others(spank, launch);
    const char *advice =
        "They compete for its caches and memory; --prebench-exclusive=require asks for whole nodes";

    if (!others) {
        if (required)
            check_cores(spank, launch, notices);
        return true;
    }
    if (required && job_number(spank, WHOLE_NODES_VARIABLE))
        advice = "Slurm was asked for whole nodes, but a partition with OverSubscribe=FORCE shares them "
                 "anyway; choose another";
    else if (required)
        advice = "The allocation is not exclusive; give --exclusive where the job is submitted";
    notices_add(notices, "shared_node", advice, "%s is shared with %zu other job%s%s", launch->node, others,
                text_plural((int64_t)others), required ? ", and this one has exclusive=require" : "");
    return !required;
}

static enum launch_decision lead(spank_t spank, struct launch *launch, struct claim *claim)
{
    enum launch_decision decision = LAUNCH_REFUSE;
    char text[sizeof(struct notice) + 8];

    if (cpu_fits(spank, launch, claim) && sharing_fits(spank, launch, &claim->notices))
        decision = cores_decide(spank, launch, claim) ? LAUNCH_BIND : LAUNCH_LEAVE;
    /* Before the others can exit, since that may get this task killed. */
    for (size_t i = 0; i < claim->notices.count; i++) {
        bool refuses = decision == LAUNCH_REFUSE && i + 1 == claim->notices.count;

        notice_format(&claim->notices.item[i], text, sizeof(text));
        plugin_say("%s: %s", refuses ? "error" : "warning", text);
    }
    task_barrier_announce(launch->barrier, decision);
    return decision;
}

void launch_enter(spank_t spank, struct launch *launch, struct claim *claim)
{
    int task = (int)job_item(spank, S_TASK_ID);

    if (!launch->barrier || task >= launch->tasks)
        return;
    task_barrier_arrive(launch->barrier, task);
    enum launch_decision decision =
        task == 0 ? lead(spank, launch, claim) : task_barrier_await_decision(launch->barrier);

    claim->refused = decision == LAUNCH_REFUSE;
    if (decision == LAUNCH_BIND)
        cores_apply(spank, launch, task);
}

void launch_free(struct launch *launch)
{
    task_barrier_free(launch->barrier, launch->tasks);
    launch->barrier = NULL;
    topology_free(&launch->topology);
}
