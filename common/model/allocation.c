#include "common/model/allocation.h"

const struct field allocation_fields[] = {
    FIELDS(struct allocation, cpus, asked, siblings_known),
    {0},
};
