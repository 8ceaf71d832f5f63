/* What a job's processes on one node have used. */
#pragma once

#include "common/base/fields.h"

/* Totals since the first poll, but for the levels at the end. Linux counts network traffic and free memory
 * only for the whole node. */
struct resources {
    double seconds;
    double cpu_s;
    double queue_s; /* threads were ready to run, and waited for a CPU */
    double minor_faults, major_faults;
    double read_bytes, written_bytes; /* through any file, pipe or socket */
    double disk_read_bytes, disk_written_bytes;
    double node_received_bytes, node_sent_bytes;

    double memory_bytes; /* resident; what processes share counts for each */
    double node_available_bytes, node_memory_bytes;
};
extern const struct field resources_fields[];
