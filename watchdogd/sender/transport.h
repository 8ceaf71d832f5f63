/* The ways out of the node. Each returns -ECANCELED if the receiver has refused for good, so that trying
 * again would be of no use, and -EAGAIN if it works but has put off this one queued message. */
#pragma once

#include "watchdogd/notify/queued_message.h"
#include "watchdogd/notify/transport_config.h"

struct shipment {
    const struct transport_config *config;
    const struct queued_message *queued;
    const char *body;
    size_t length;
};

int transport_http(const struct shipment *shipment, struct error *error);
int transport_smtp(const struct shipment *shipment, struct error *error);
