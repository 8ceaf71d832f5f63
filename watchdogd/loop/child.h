/* Other programs, run without ever blocking the loop. SIGCHLD must be blocked. */
#pragma once

#include <systemd/sd-event.h>

#include "common/base/identity.h"
#include "common/base/spawn.h"

struct child_spec {
    const char *const *argv;
    int program;                     /* a descriptor to execute with an empty environment; 0 searches PATH */
    const struct identity *identity; /* NULL keeps the daemon's */
    const char *input;
    int input_fd;         /* used in place of `input` if it is not 0; the caller keeps it */
    int output_fd;        /* likewise; the result then has no output */
    int dir;              /* its working folder, or 0 for the root */
    const char *variable; /* NAME=VALUE to add to the environment */
    double timeout_s;     /* 0 for none */
    bool outlives;        /* it may go on when the daemon ends */
};

struct child_result {
    int code; /* 0, -ETIMEDOUT, -ECHILD if it ran and failed, or why it could not start */
    char *output;
    struct error error;
};

struct child;
typedef void child_done(void *context, struct child_result *result);

/* `done`, if given, is called once, and never from within this call. Until then any *slot holds the child. */
void child_start(sd_event *event, const struct child_spec *spec, struct child **slot, child_done *done,
                 void *context);

/* Gives the running child in *from another task's slot, deadline and `done`. */
void child_reassign(sd_event *event, struct child **from, double timeout_s, struct child **slot,
                    child_done *done, void *context);

/* Kills the child in *slot, if any, and calls nothing. One that is stuck on a dead mount is left behind. */
void child_cancel(struct child **slot);
