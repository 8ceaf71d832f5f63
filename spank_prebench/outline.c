#include "spank_prebench/outline.h"

#include <string.h>

#include "common/base/text.h"

/* Slurm's numbers for "none" start here. */
static const uint32_t no_value = 0xfffffffe;

static bool read_booking(spank_t spank, struct booking *booking)
{
    char text[sizeof(booking->constraint) + 48];
    char *rest = text;

    job_text(spank, BOOKING_VARIABLE, text, sizeof(text));
    if (text_to_int(strsep(&rest, " "), 1, CPUS_MAX, &booking->tasks) < 0 || !rest ||
        text_to_int(strsep(&rest, " "), 1, CPUS_MAX, &booking->cpus_per_task) < 0)
        return false;
    TEXT_SET(booking->constraint, rest);
    booking->sharing = SHARING_SHARED;
    return true;
}

void outline_prepare(spank_t spank, struct step_start *start, struct outline *outline)
{
    if (start->step_id != STEP_BATCH) {
        /* In a step, the ids of an array come from the user's environment. */
        outline->known = !job_get(spank, "SLURM_ARRAY_TASK_ID");
        return;
    }
    struct memory_request *memory = &outline->booking.memory;
    uint32_t array = job_item(spank, S_JOB_ARRAY_ID);
    uint32_t task = job_item(spank, S_JOB_ARRAY_TASK_ID);

    if (array && array < no_value && task < no_value)
        TEXT_FORMAT(start->array_task, "%u_%u", array, task);
    outline->known = read_booking(spank, &outline->booking) && job_number(spank, "SLURM_JOB_NUM_NODES") == 1;
    outline->cpus = job_cpus(spank);
    TEXT_SET(outline->booking.partition, start->subject.partition);
    spank_unsetenv(spank, BOOKING_VARIABLE);
    job_text(spank, MEMORY_VARIABLE, memory->per_node, sizeof(memory->per_node));
    job_text(spank, MEMORY_PER_CPU_VARIABLE, memory->per_cpu, sizeof(memory->per_cpu));
}

void outline_complete(spank_t spank, const struct step_start *start, struct outline *outline)
{
    job_text(spank, "SLURM_CLUSTER_NAME", outline->cluster, sizeof(outline->cluster));
    /* With fewer threads than a core has, the controller counts more CPUs than the node does. */
    outline->known &= outline->cluster[0] && !job_get(spank, "SLURM_RESTART_COUNT") &&
                      !job_get(spank, "SLURM_HET_SIZE") &&
                      (start->step_id != STEP_BATCH || !job_get(spank, "SLURM_THREADS_PER_CORE"));
}
