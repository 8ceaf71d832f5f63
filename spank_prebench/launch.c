#include "spank_prebench/launch.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "common/base/text.h"
#include "spank_prebench/cpu/cpu_check.h"
#include "spank_prebench/placement/binding.h"

/* A watched script's options are withheld from its commands, but these two must reach its steps. */
#define BIND_VARIABLE "SLURM_PREBENCH_BIND"
#define REQUIRE_VARIABLE "SLURM_PREBENCH_REQUIRE"

/* A job that is ending, or being suspended for this one, takes a few seconds over it. */
enum { LEAVING_POLLS = 25, LEAVING_PAUSE_US = 200000 };
enum { TASKS_WAIT_S = 10, LAUNCH_WAIT_S = 40 };

enum launch_decision { LAUNCH_NONE, LAUNCH_LEAVE, LAUNCH_BIND, LAUNCH_REFUSE };

/* In memory that a node's tasks share until they exec. The first one, the leader, learns all their masks and
 * decides for all, so that the checks run once and no two tasks choose the same core. */
struct task_barrier {
    atomic_int arrived;
    atomic_int decision;
    struct cpus masks[];
};

static size_t barrier_size(const struct launch *launch)
{
    return sizeof(struct task_barrier) + (size_t)launch->tasks * sizeof(struct cpus);
}

static void wake(atomic_int *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/* In naps of a second, so that time spent suspended counts for one. */
static bool await_count(atomic_int *word, int min, int seconds)
{
    for (int seen = 0; (seen = atomic_load(word)) < min && seconds > 0;) {
        syscall(SYS_futex, word, FUTEX_WAIT, seen, &(struct timespec){.tv_sec = 1}, NULL, 0);
        seconds -= atomic_load(word) == seen;
    }
    return atomic_load(word) >= min;
}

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
    launch->settings = context->settings;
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
    void *shared =
        mmap(NULL, barrier_size(launch), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    launch->barrier = shared == MAP_FAILED ? NULL : shared;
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
    struct task_barrier *barrier = launch->barrier;
    bool fits = cpu_fits(spank, launch, claim) && sharing_fits(spank, launch, &claim->notices);
    bool binds = fits && await_count(&barrier->arrived, launch->tasks, TASKS_WAIT_S) &&
                 cores_decide(spank, launch, barrier->masks, claim);
    enum launch_decision decision = binds ? LAUNCH_BIND : fits ? LAUNCH_LEAVE : LAUNCH_REFUSE;

    /* Before the others can exit, since that may get this task killed. */
    plugin_say_notices(&claim->notices, launch->settings, !fits);
    atomic_store(&barrier->decision, decision);
    wake(&barrier->decision);
    return decision;
}

void launch_enter(spank_t spank, struct launch *launch, struct claim *claim)
{
    struct task_barrier *barrier = launch->barrier;
    /* A leader that says nothing leaves the others as they are. */
    enum launch_decision decision = LAUNCH_LEAVE;
    int task = (int)job_item(spank, S_TASK_ID);

    if (!barrier || task >= launch->tasks)
        return;
    cpus_of_thread(&barrier->masks[task], 0);
    if (atomic_fetch_add(&barrier->arrived, 1) + 1 == launch->tasks)
        wake(&barrier->arrived);
    if (task == 0)
        decision = lead(spank, launch, claim);
    else if (await_count(&barrier->decision, LAUNCH_LEAVE, LAUNCH_WAIT_S))
        decision = atomic_load(&barrier->decision);
    claim->refused = decision == LAUNCH_REFUSE;
    if (decision == LAUNCH_BIND)
        cores_apply(spank, launch, task, &barrier->masks[task]);
}

void launch_free(struct launch *launch)
{
    if (launch->barrier)
        munmap(launch->barrier, barrier_size(launch));
    launch->barrier = NULL;
    topology_free(&launch->topology);
}
