#include "common/model/step.h"

static const struct field subject_fields[] = {
    FIELDS(struct subject, user, groups, partition, qos, account, uid),
    {0},
};

const struct field step_start_fields[] = {
    FIELDS(struct step_start, job_id, step_id, under_batch, on_other_node, nodes, cpus, mark),
    FIELD_OF_BYTES(struct step_start, cgroups),
    FIELD(struct step_start, array_task),
    FIELD_OF_OBJECT(struct step_start, subject, subject_fields),
    {0},
};

const struct field allocation_fields[] = {
    FIELDS(struct allocation, cpus, asked, siblings_known),
    {0},
};

static const struct field outline_fields[] = {
    FIELDS(struct outline, known, cluster, cpus),
    FIELD_OF_OBJECT(struct outline, booking, booking_fields),
    {0},
};

const struct field claim_fields[] = {
    FIELDS(struct claim, job_id, step_id, rerun, scrontab, user, job_name, program, fingerprint),
    FIELD(struct claim, rule),
    FIELD_OF_BYTES(struct claim, command),
    FIELD_OF_BYTES(struct claim, directory),
    FIELD_OF_BYTES(struct claim, output),
    FIELD_OF_BYTES(struct claim, errors),
    FIELDS(struct claim, output_from, errors_from, signal_lead_s),
    FIELD_OF_OBJECT(struct claim, allocation, allocation_fields),
    FIELD_OF_OBJECT(struct claim, outline, outline_fields),
    FIELD_OF_OBJECT(struct claim, notices, notices_fields),
    FIELDS(struct claim, refused, missing, leaves, image, startup_s, load_s),
    {0},
};

const struct field step_exit_fields[] = {
    FIELDS(struct step_exit, job_id, step_id, task, status),
    {0},
};
