#include "common/model/step.h"

static const struct field subject_fields[] = {
    FIELD(struct subject, user), FIELD(struct subject, groups),  FIELD(struct subject, partition),
    FIELD(struct subject, qos),  FIELD(struct subject, account), {0},
};

const struct field step_start_fields[] = {
    FIELD(struct step_start, job_id),
    FIELD(struct step_start, step_id),
    FIELD(struct step_start, under_batch),
    FIELD(struct step_start, on_other_node),
    FIELD(struct step_start, nodes),
    FIELD(struct step_start, cpus),
    FIELD_OF_BYTES(struct step_start, cgroups),
    FIELD_OF_OBJECT(struct step_start, subject, subject_fields),
    {0},
};

const struct field claim_fields[] = {
    FIELD(struct claim, job_id),
    FIELD(struct claim, step_id),
    FIELD(struct claim, rerun),
    FIELD(struct claim, job_name),
    FIELD(struct claim, program),
    FIELD(struct claim, fingerprint),
    FIELD_OF_BYTES(struct claim, directory),
    FIELD_OF_BYTES(struct claim, output),
    FIELD_OF_BYTES(struct claim, errors),
    FIELD(struct claim, output_from),
    FIELD(struct claim, errors_from),
    FIELD_OF_OBJECT(struct claim, allocation, allocation_fields),
    FIELD_OF_OBJECT(struct claim, notices, notices_fields),
    FIELD(struct claim, refused),
    FIELD(struct claim, missing),
    FIELD(struct claim, leaves),
    FIELD(struct claim, image),
    FIELD(struct claim, startup_s),
    FIELD(struct claim, load_s),
    {0},
};

const struct field step_exit_fields[] = {
    FIELD(struct step_exit, job_id),
    FIELD(struct step_exit, step_id),
    FIELD(struct step_exit, task),
    FIELD(struct step_exit, status),
    {0},
};
