#include "common/ipc/signal_request.h"

const struct field signal_request_fields[] = {
    FIELDS(struct signal_request, job_id, signal, after_s, checkpoint),
    FIELD_OF_OBJECT(struct signal_request, stepd, process_id_fields),
    FIELD_OF_BYTES(struct signal_request, cgroups),
    {0},
};
