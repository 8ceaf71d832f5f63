/* What the plugin does before a job, for `prebench run`. */
#include <math.h>
#include <string.h>

#include "cli/cli.h"
#include "common/base/text.h"
#include "common/linux/cgroup.h"
#include "spank_prebench/cpu/cpu_check.h"
#include "spank_prebench/placement/binding.h"

static const char here[] = "this machine";

static const char *get_variable(void *context, const char *name)
{
    return getenv(name);
}

static void set_variable(void *context, const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

static void bind_to_cores(char *const *argv, struct notices *notices)
{
    const struct environment environment = {get_variable, set_variable, NULL};
    CLEANUP(topology_free) struct topology topology = {0};
    struct binding_request request = {.node = here, .tasks = 1, .spans = true};
    struct runtime runtime = {.ranks = 1, .habits = habits_of_command(argv)};
    struct binding binding;
    struct error error;

    cpus_of_thread(&request.pool, 0);
    if (topology_load(&topology, NULL, &error) < 0) {
        notices_add(notices, "unbound", "", "cannot bind: %s", error.text);
        return;
    }
    if (!binding_decide(&topology, &request, &runtime.cpus, &binding, notices))
        return;
    int r = cpus_bind_self(&runtime.cpus);

    if (r < 0) {
        notices_add(notices, "unbound", "", "cannot bind: %s", strerror(-r));
        return;
    }
    cli_warn("%s", binding.map);
    runtime_forget(&environment);
    runtime_export(&environment, &runtime);
}

/* Only a mask that somebody has narrowed says how many CPUs the command is meant to have. */
static void check_cores(struct notices *notices)
{
    CLEANUP(topology_free) struct topology topology = {0};
    struct binding_request request = {.node = here, .tasks = 1};

    cpus_of_thread(&request.pool, 0);
    request.width = cpus_count(&request.pool);
    if (request.width > 1 && request.width < sysconf(_SC_NPROCESSORS_ONLN) &&
        topology_load(&topology, NULL, NULL) == 0)
        binding_check(&topology, &request,
                      "Sibling threads share a core's units; --bind=cores uses one of each core", notices);
}

/* A pod's neighbours would pick the same cores, so under a quota the threads are counted and not pinned. */
static void heed_quota(char *const *argv, enum bind bind, double quota, int visible, struct notices *notices)
{
    struct habits habits = habits_of_command(argv);
    const char *given = getenv("OMP_NUM_THREADS");
    char threads[16];

    TEXT_FORMAT(threads, "%d", quota_threads(quota));
    if (bind == BIND_CORES && !given && !habits.launches && !habits.runs_in_parallel)
        setenv("OMP_NUM_THREADS", threads, 1);
    if (bind == BIND_CORES)
        cli_warn(
            "a quota of %g of the %d CPUs: PREBENCH_THREADS=%s, OMP_NUM_THREADS=%s, and no thread is pinned",
            quota, visible, threads, getenv("OMP_NUM_THREADS") ? getenv("OMP_NUM_THREADS") : "(unset)");
    else if (bind == BIND_CHECK && visible > ceil(quota) && (!given || strtod(given, NULL) > ceil(quota)))
        notices_add(notices, "oversubscribed",
                    "Start only $PREBENCH_THREADS; --bind=cores sets OMP_NUM_THREADS so, if it is unset",
                    "it sees %d CPUs and has a quota of %g, so a thread for each would be throttled", visible,
                    quota);
}

static void place(char *const *argv, enum bind bind, struct notices *notices)
{
    double quota = quota_cpus();
    struct cpus cpus = {0};
    char threads[16];

    cpus_of_thread(&cpus, 0);
    if (quota < cpus_count(&cpus))
        heed_quota(argv, bind, quota, cpus_count(&cpus), notices);
    else if (bind == BIND_CORES)
        bind_to_cores(argv, notices);
    else if (bind == BIND_CHECK)
        check_cores(notices);
    /* With no quota too: a pod's script cannot know whether its node has more CPUs than its limit. */
    cpus_of_thread(&cpus, 0);
    TEXT_FORMAT(threads, "%d", quota_threads(fmin(quota, cpus_count(&cpus))));
    setenv("PREBENCH_THREADS", threads, 1);
}

bool prepare_command(char *const *argv, const struct settings *settings)
{
    char features[ISA_LIST_SIZE];
    char missing[ISA_LIST_SIZE];
    char text[sizeof(struct notice) + 8];
    struct notices notices = {0};

    isa_of_node(features);
    setenv("PREBENCH_ISA", isa_level(features), 1);
    bool fits = cpu_check(&(struct cpu_check){here, features, settings->require, argv[0], environ}, missing,
                          &notices);

    if (settings->build[0])
        setenv("PREBENCH_BUILD", settings->build, 1);
    if (fits)
        place(argv, settings->bind, &notices);
    for (size_t i = 0; i < notices.count; i++) {
        notice_format(&notices.item[i], text, sizeof(text));
        cli_warn("%s: %s", !fits && i + 1 == notices.count ? "error" : "warning", text);
    }
    return fits;
}
