/* Passes a command's output on, and gives the watcher a copy. The relay is a process of its own, so that a
 * watcher that is slow or stuck on a dead mount never holds up the command. */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"

struct relay {
    int entry;   /* for the command to write to; a terminal if the destination is one */
    int copy;    /* for the watcher to read; it does not block */
    int control; /* closing it has the relay flush what was written so far, and then close `copy` */
    volatile bool *held_up; /* the destination is not taking output */
};

/* Call it before becoming a subreaper: the relay must not count as one of the command's processes. */
int relay_start(struct relay *relay, int destination, struct error *error);
void relay_close(struct relay *relay);
