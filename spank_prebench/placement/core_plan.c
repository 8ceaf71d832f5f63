/* Which cores each task gets. It is a pure function of the topology. */
#include "spank_prebench/placement/binding.h"

/* The cores of one NUMA node. */
struct domain {
    int package;
    int free;
    int tasks; /* that get all their cores here */
};

struct planner {
    const struct topology *topology;
    struct cpus usable; /* one thread of each core */
    struct cpus taken;
    struct domain *domain;
    int domain_count;
};

/* Equal tasks wait for the slowest, so a slower kind of core is used only for what the faster cannot hold. */
static void choose_cores(struct planner *planner, const struct cpus *firsts, int wanted)
{
    const struct topology *topology = planner->topology;
    int fastest = 0;

    for (int i = 0; i < topology->count; i++)
        if (topology->thread[i].speed > fastest)
            fastest = topology->thread[i].speed;
    for (int speed = fastest, have = 0; speed >= 0 && have < wanted; speed--) {
        bool tops_up = have > 0;

        for (int i = 0; i < topology->count && !(tops_up && have == wanted); i++) {
            const struct hardware_thread *thread = &topology->thread[i];

            if (thread->speed != speed || !cpus_have(firsts, thread->cpu))
                continue;
            cpus_add(&planner->usable, thread->cpu);
            planner->domain[thread->memory].package = thread->package;
            planner->domain[thread->memory].free++;
            have++;
        }
    }
}

/* The domain with the most free cores: in `package` if that has any, and otherwise anywhere. */
static int roomiest(const struct planner *planner, int package)
{
    int best = 0;
    int best_score = 0;

    for (int i = 0; i < planner->domain_count; i++) {
        const struct domain *domain = &planner->domain[i];
        int score = domain->free + (domain->free && domain->package == package ? CPUS_MAX : 0);

        if (score > best_score) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

static int take(struct planner *planner, int memory, int max, struct cpus *mask)
{
    int got = 0;

    for (int i = 0; i < planner->topology->count && got < max; i++) {
        const struct hardware_thread *thread = &planner->topology->thread[i];

        if (thread->memory == memory && cpus_have(&planner->usable, thread->cpu) &&
            !cpus_have(&planner->taken, thread->cpu)) {
            cpus_add(&planner->taken, thread->cpu);
            cpus_add(mask, thread->cpu);
            got++;
        }
    }
    return got;
}

static void take_across(struct planner *planner, int width, struct cpus *mask)
{
    for (int package = -1; width > 0;) {
        int memory = roomiest(planner, package);
        int got = take(planner, memory, width, mask);

        planner->domain[memory].free -= got;
        package = planner->domain[memory].package;
        width -= got;
    }
}

int plan_tasks(const struct topology *topology, const struct cpus *pool, int tasks, int width,
               struct cpus *masks)
{
    struct planner planner = {.topology = topology, .domain_count = 1};
    struct cpus firsts;
    int placed = 0;

    if (tasks < 1 || width < 1 || (int64_t)tasks * width > topology_cores(topology, pool, &firsts))
        return -ENOSPC;
    for (int i = 0; i < topology->count; i++)
        if (topology->thread[i].memory >= planner.domain_count)
            planner.domain_count = topology->thread[i].memory + 1;
    AUTO_FREE struct domain *domains = calloc((size_t)planner.domain_count, sizeof(*domains));

    if (!domains)
        return -ENOMEM;
    planner.domain = domains;
    choose_cores(&planner, &firsts, tasks * width);
    for (int task = 0; task < tasks; task++) {
        int memory = roomiest(&planner, -1);

        masks[task] = (struct cpus){0};
        if (domains[memory].free >= width) {
            domains[memory].free -= width;
            domains[memory].tasks++;
        }
    }
    for (int memory = 0; memory < planner.domain_count; memory++)
        for (int i = 0; i < domains[memory].tasks; i++)
            take(&planner, memory, width, &masks[placed++]);
    while (placed < tasks)
        take_across(&planner, width, &masks[placed++]);
    return 0;
}

bool plan_keep(const struct topology *topology, int tasks, int width, struct cpus *masks)
{
    struct cpus all = {0};

    for (int task = 0; task < tasks; task++) {
        if (topology_cores(topology, &masks[task], NULL) != width ||
            topology_memories(topology, &masks[task]) != 1)
            return false;
        cpus_join(&all, &masks[task]);
    }
    if (topology_cores(topology, &all, NULL) != tasks * width)
        return false;
    for (int task = 0; task < tasks; task++)
        topology_cores(topology, &masks[task], &masks[task]);
    return true;
}
