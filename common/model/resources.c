#include "common/model/resources.h"

const struct field resources_fields[] = {
    FIELDS(struct resources, seconds, cpu_s, queue_s, minor_faults, major_faults, read_bytes, written_bytes),
    FIELDS(struct resources, disk_read_bytes, disk_written_bytes, node_received_bytes, node_sent_bytes,
           memory_bytes, node_available_bytes, node_memory_bytes),
    {0},
};
