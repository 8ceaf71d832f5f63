#include "spank_prebench/placement/binding.h"

#include "common/base/text.h"

enum { TASKS_SHOWN_MAX = 8 };

bool binding_check(const struct topology *topology, const struct binding_request *request, const char *advice,
                   struct notices *notices)
{
    int64_t asked = (int64_t)request->tasks * (request->width ? request->width : 1);
    int cores = topology_cores(topology, &request->pool, NULL);
    char list[100];

    if (asked <= cores)
        return true;
    cpus_format(&request->pool, list, sizeof(list));
    notices_add(notices, "shared_cores", advice,
                "it asked for %lld CPUs on %s, and has %d physical core%s for them (CPUs %s)",
                (long long)asked, request->node, cores, text_plural(cores), list);
    return false;
}

static void describe(const struct topology *topology, const struct binding_request *request,
                     const struct cpus *masks, struct binding *binding)
{
    int count = request->spans ? 1 : request->tasks;
    char list[200];

    for (int task = 0; task < count; task++)
        cpus_join(&binding->cpus, &masks[task]);
    int cores = cpus_count(&binding->cpus);
    int memories = topology_memories(topology, &binding->cpus);

    TEXT_FORMAT(binding->map, "bound to %d core%s in %d NUMA node%s of %s: CPUs", cores, text_plural(cores),
                memories, text_plural(memories), request->node);
    for (int task = 0; task < count && task < TASKS_SHOWN_MAX; task++) {
        bool whole = cpus_format(&masks[task], list, count > 1 ? 32 : sizeof(list));

        TEXT_APPEND(binding->map, count > 1 ? " [%s%s]" : " %s%s", list, whole ? "" : "...");
    }
    if (count > TASKS_SHOWN_MAX)
        TEXT_APPEND(binding->map, " and so on for %d tasks", count);
}

bool binding_decide(const struct topology *topology, const struct binding_request *request,
                    struct cpus *masks, struct binding *binding, struct notices *notices)
{
    int width = request->width ? request->width : 1;

    *binding = (struct binding){0};
    if (!binding_check(topology, request,
                       "The binding is left as it was. Give --prebench-bind=cores or --threads-per-core=1 "
                       "where the job is submitted, or ask for fewer CPUs",
                       notices))
        return false;
    if (request->spans)
        topology_cores(topology, &request->pool, masks);
    else if (!plan_keep(topology, request->tasks, width, masks) &&
             plan_tasks(topology, &request->pool, request->tasks, width, masks) < 0)
        return false;
    describe(topology, request, masks, binding);
    return true;
}
