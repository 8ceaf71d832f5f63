#include "common/ipc/profiler_request.h"

const struct field order_fields[] = {
    FIELD_OF_OBJECT(struct order, wish, sampling_wish_fields),
    FIELD(struct order, node),
    FIELD_OF_BYTES(struct order, store),
    FIELD(struct order, environment),
    FIELD_OF_ENUM(struct order, sampler, sampler_names),
    FIELD(struct order, exports),
    FIELD(struct order, flush_s),
    FIELD(struct order, alone),
    FIELD(struct order, finds_steps),
    FIELD_OF_BYTES(struct order, cgroups),
    FIELD_OF_LIST(struct order, roots, root_count, process_id_fields),
    {0},
};
