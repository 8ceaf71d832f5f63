#include "common/model/allocation.h"

const struct field allocation_fields[] = {
    FIELD(struct allocation, cpus),
    FIELD(struct allocation, asked),
    FIELD(struct allocation, siblings_known),
    {0},
};
