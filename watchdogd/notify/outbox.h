/* The queue of all that leaves the node, in the state folder. Each receiver has a lane of its own, so one
 * that is down or slow holds up no other. With nothing waiting, no timer is left running. */
#pragma once

#include "watchdogd/loop/loop.h"
#include "watchdogd/notify/queued_message.h"

enum { POST_MAX = 8 << 20 };

struct outbox;

/* Takes over what an earlier daemon left. */
int outbox_create(const struct loop *loop, int dir, struct outbox **outbox, struct error *error);
void outbox_free(struct outbox *outbox);

/* A message whose id is there already counts as added, so that an event which a crash repeats goes once. */
int outbox_add(struct outbox *outbox, const struct queued_message *queued, const void *body, size_t length,
               struct error *error);

/* Queues an HTTP POST. `url` may be the path of a file that holds one. Posts have a quota of their own:
 * -EFBIG past POST_MAX, and -ENOSPC if too much is waiting or the disk is nearly full. */
int outbox_post(struct outbox *outbox, const char *url, const char *content_type, const void *body,
                size_t length, struct error *error);

/* Tries again at once whatever has failed, as after a change of the policy. */
void outbox_hurry(struct outbox *outbox);

struct outbox_counts {
    int64_t waiting;
    int64_t sent;
    int64_t failures; /* tries */
    int64_t dropped;
};

const struct outbox_counts *outbox_counts(const struct outbox *outbox, enum channel channel);
