/* prebench-topology: prints the node's hardware threads. It is a program so that no launch has to load hwloc.
 */
#include <stdlib.h>

#include "spank_prebench/placement/survey.h"

int main(void)
{
    hwloc_topology_t machine = NULL;

    if (hwloc_topology_init(&machine) < 0)
        return EXIT_FAILURE;
    /* The answer is cached for all jobs, so it must not depend on the caller's cpuset. */
    hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
    int r = hwloc_topology_load(machine);

    if (r == 0)
        survey_print(machine, stdout);
    hwloc_topology_destroy(machine);
    return r == 0 && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
