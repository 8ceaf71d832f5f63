/* What the daemon and a follower say to each other. They do so for every job at every poll, where JSON would
 * cost more than the look itself. Both are of one build and nothing is stored, so a packet has no version and
 * no names: it is the members of some structs in the order of their tables, and then any JSON. */
#pragma once

#include "common/base/fields.h"

enum packet_type { PACKET_LOOK = 'L', PACKET_SYNC = 'S' };

/* A list of these ends with one that has no table. */
struct packet_part {
    const struct field *table;
    void *object;
};

/* Start from zeros. */
struct packet {
    enum packet_type type;
    char *data;
    size_t length;
};

/* `more` may be NULL. It never waits. */
int packet_send(int socket, enum packet_type type, const struct packet_part *parts, const json_t *more);
/* Returns -EPIPE at the end of the connection. */
int packet_receive(int socket, struct packet *packet);
void packet_free(struct packet *packet);

/* Checks and cleans each member as fields_decode does, since a follower has its user's ids. *more is NULL if
 * the packet has no JSON. */
int packet_read(const struct packet *packet, const struct packet_part *parts, json_t **more);
