#include "common/model/resources.h"

const struct field resources_fields[] = {
    FIELD(struct resources, seconds),
    FIELD(struct resources, cpu_s),
    FIELD(struct resources, queue_s),
    FIELD(struct resources, minor_faults),
    FIELD(struct resources, major_faults),
    FIELD(struct resources, read_bytes),
    FIELD(struct resources, written_bytes),
    FIELD(struct resources, disk_read_bytes),
    FIELD(struct resources, disk_written_bytes),
    FIELD(struct resources, node_received_bytes),
    FIELD(struct resources, node_sent_bytes),
    FIELD(struct resources, memory_bytes),
    FIELD(struct resources, node_available_bytes),
    FIELD(struct resources, node_memory_bytes),
    {0},
};
