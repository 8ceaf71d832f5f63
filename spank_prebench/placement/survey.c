#include "spank_prebench/placement/survey.h"

static unsigned index_above(hwloc_topology_t machine, hwloc_obj_type_t type, hwloc_obj_t thread,
                            unsigned otherwise)
{
    hwloc_obj_t above = hwloc_get_ancestor_obj_by_type(machine, type, thread);

    return above ? above->logical_index : otherwise;
}

/* Memory hangs beside the tree. Where a place has two kinds, such as DRAM and HBM, the first stands for both.
 */
static unsigned nearest_memory(hwloc_obj_t object)
{
    while (object && !object->memory_first_child)
        object = object->parent;
    while (object && object->type != HWLOC_OBJ_NUMANODE)
        object = object->memory_first_child;
    return object ? object->logical_index : 0;
}

/* hwloc's "efficiency" ranks the kinds by performance. */
static int speed_of(hwloc_topology_t machine, hwloc_obj_t thread)
{
    int rank = 0;
#if HWLOC_API_VERSION >= 0x00020400
    int kind = hwloc_cpukinds_get_by_cpuset(machine, thread->cpuset, 0);

    if (kind >= 0)
        hwloc_cpukinds_get_info(machine, (unsigned)kind, NULL, &rank, NULL, NULL, 0);
#endif
    return rank < 0 ? 0 : rank;
}

void survey_print(hwloc_topology_t machine, FILE *to)
{
    for (hwloc_obj_t thread = NULL; (thread = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_PU, thread));)
        fprintf(to, "%u %u %u %u %d\n", thread->os_index,
                index_above(machine, HWLOC_OBJ_CORE, thread, thread->logical_index), nearest_memory(thread),
                index_above(machine, HWLOC_OBJ_PACKAGE, thread, 0), speed_of(machine, thread));
    fputs("end\n", to);
}
