#include "common/slurm/booking.h"

const char *const sharing_names[] = {"", "shared", "exclusive", NULL};

const struct field booking_fields[] = {
    FIELD(struct booking, partition),
    FIELD(struct booking, constraint),
    FIELD_OF_ENUM(struct booking, sharing, sharing_names),
    FIELD(struct booking, tasks),
    FIELD(struct booking, cpus_per_task),
    FIELD(struct booking, cpu_quota),
    {0},
};
