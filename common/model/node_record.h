/* What is known of one node, and what the node is compared with. */
#pragma once

#include "common/linux/node.h"
#include "common/model/calibration.h"

enum { NODE_RECORD_VERSION = 1, CALIBRATION_LOG_MAX = 32, PEERS_MAX = 8 };

/* Oldest first. It holds only uncontended measurements. */
struct calibration_log {
    size_t count;
    struct calibration samples[CALIBRATION_LOG_MAX];
};

struct node_record {
    char node[65];
    double updated; /* Unix time */
    struct node_description description;
    struct calibration status; /* the measurement that says how the node is now */
    struct calibration_log log;
};

/* What a node is compared with. */
struct peers {
    struct calibration_log own;
    size_t count;
    struct calibration_log others[PEERS_MAX]; /* of its class */
};
