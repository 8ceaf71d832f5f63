/* --prebench-bind on the node: from Slurm's facts to a binding, and from that to each task. */
#include <string.h>

#include "spank_prebench/launch.h"
#include "spank_prebench/placement/binding.h"

bool cores_need_topology(spank_t spank, const struct launch *launch)
{
    if (launch->bind == BIND_OFF || launch->own_binding[0])
        return false;
    /* A script's steps are left to the daemon's audit, which speaks once and not for each of them. */
    return launch->bind == BIND_CORES || (!launch->under_batch && job_cpus(spank) > 1);
}

static int small_number(spank_t spank, const char *variable)
{
    char text[32];

    /* A list such as 4(x2),3 starts with the script's node. */
    job_text(spank, variable, text, sizeof(text));
    long number = strtol(text, NULL, 10);

    return number > 0 && number <= CPUS_MAX ? (int)number : 0;
}

static void describe(spank_t spank, const struct launch *launch, struct binding_request *request)
{
    int meant = small_number(spank, "SLURM_CPUS_PER_TASK");
    const char *program = job_argv(spank)[0];

    /* Slurm gives a script one task with all the CPUs, so only the variables tell what was asked for. */
    if (launch->batch) {
        int tasks = small_number(spank, job_number(spank, "SLURM_NTASKS") ? "SLURM_TASKS_PER_NODE"
                                                                          : "SLURM_NTASKS_PER_NODE");

        *request = (struct binding_request){launch->node, tasks ? tasks : 1, .width = meant, .spans = true};
        return;
    }
    *request = (struct binding_request){launch->node, launch->tasks,
                                        .width = (int)job_item(spank, S_STEP_CPUS_PER_TASK)};
    /* From 22.05 srun does not inherit --cpus-per-task, but the step still has those CPUs. */
    if (request->width <= 1)
        request->width = meant * request->tasks <= job_cpus(spank) ? meant : 0;
    if (request->tasks == 1 && program && is_launcher(program))
        request->width = 0;
    /* A task that has a node to itself and names no size is given all that it has there. */
    request->spans =
        !request->width && job_item(spank, S_JOB_TOTAL_TASK_COUNT) == job_item(spank, S_JOB_NNODES);
}

/* Whether the cpuset is the step's cores and no more. Then all of it may be used, whatever masks Slurm chose.
 */
static bool is_confined(spank_t spank, const struct launch *launch, struct cpus *cpuset)
{
    return cpus_permitted(cpuset) == 0 &&
           topology_cores(&launch->topology, cpuset, NULL) == job_cores(spank, S_STEP_ALLOC_CORES);
}

static bool bind_to_cores(spank_t spank, const struct launch *launch, struct binding_request *request,
                          struct cpus *masks, struct notices *notices)
{
    bool speaks = launch->batch || job_item(spank, S_JOB_NODEID) == 0;
    int held = job_cores(spank, S_JOB_ALLOC_CORES);
    struct binding binding;
    struct cpus cpuset;

    if (launch->own_binding[0]) {
        if (speaks && !launch->under_batch)
            plugin_say("the job has its own %s, which wins over bind=cores", launch->own_binding);
        return false;
    }
    if (!launch->topology.count) {
        notices_add(notices, "unbound", "", "cannot bind on %s: %s", launch->node,
                    launch->topology_fault.text);
        return false;
    }
    if (is_confined(spank, launch, &cpuset))
        request->pool = cpuset;
    /* Each job would choose the node's first cores. */
    if (held && topology_cores(&launch->topology, &request->pool, NULL) > held) {
        notices_add(
            notices, "unbound", "Ask for whole nodes, or the admin for TaskPlugin=task/cgroup,task/affinity",
            "cannot bind on %s: Slurm does not confine the job, so which cores are its own is unknown",
            launch->node);
        return false;
    }
    if (!binding_decide(&launch->topology, request, masks, &binding, notices))
        return false;
    int threads = topology_threads(&launch->topology, &binding.cpus);

    if (speaks && !launch->under_batch && threads > cpus_count(&binding.cpus))
        plugin_say("%s; with their idle siblings, the job holds %d CPUs for these %d", binding.map, threads,
                   cpus_count(&binding.cpus));
    else if (speaks)
        plugin_say("%s", binding.map);
    return true;
}

bool cores_decide(spank_t spank, const struct launch *launch, struct cpus *masks, struct claim *claim)
{
    struct allocation *allocation = &claim->allocation;
    struct binding_request request;
    bool bound = false;

    describe(spank, launch, &request);
    for (int task = 0; task < launch->tasks; task++)
        cpus_join(&request.pool, &masks[task]);
    int64_t asked = (int64_t)request.tasks * (request.width ? request.width : 1);

    if (launch->bind == BIND_CORES)
        bound = bind_to_cores(spank, launch, &request, masks, &claim->notices);
    /* More tasks than CPUs is --overcommit, which nobody gives by accident. */
    else if (cores_need_topology(spank, launch) && launch->topology.count &&
             asked <= cpus_count(&request.pool))
        binding_check(&launch->topology, &request,
                      "Sibling threads share a core's units; --prebench-bind=cores gives each CPU a core",
                      &claim->notices);
    if (!cpus_format(&request.pool, allocation->cpus, sizeof(allocation->cpus)))
        allocation->cpus[0] = '\0';
    allocation->asked = request.width || request.tasks > 1 ? asked : 0;
    allocation->siblings_known = launch->own_binding[0] || notices_have(&claim->notices, "shared_cores");
    return bound;
}

void cores_apply(spank_t spank, const struct launch *launch, int task, const struct cpus *mask)
{
    struct runtime runtime = {.cpus = *mask, .ranks = 1};
    struct binding_request request;
    struct cpus cpuset;
    int r = cpus_bind_self(&runtime.cpus);

    if (r < 0) {
        plugin_say("cannot bind task %d on %s: %s", task, launch->node, strerror(-r));
        return;
    }
    describe(spank, launch, &request);
    runtime.width = request.width;
    runtime.habits = habits_of_command(job_argv(spank));
    runtime.confined = runtime.habits.launches && is_confined(spank, launch, &cpuset);
    if (launch->batch) {
        runtime.ranks = request.tasks;
        /* A whole node can have more cores than were asked for. The script keeps them, but learns of these.
         */
        if (request.width)
            plan_tasks(&launch->topology, mask, 1, request.tasks * request.width, &runtime.cpus);
    }
    runtime_export(&(struct environment){job_get, job_set, spank}, &runtime);
}
