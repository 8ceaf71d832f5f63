#include "common/slurm/booking.h"

const char *const sharing_names[] = {"", "shared", "exclusive", NULL};

const struct field booking_fields[] = {
    FIELDS(struct booking, partition, constraint),
    FIELD_OF_ENUM(struct booking, sharing, sharing_names),
    FIELDS(struct booking, tasks, cpus_per_task, cpu_quota),
    {0},
};
