/* Running a child and waiting for it, so that its libraries, crashes and hangs are not the caller's. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "common/base/error.h"

/* Time that may be spent waiting. It does not run out while the caller is suspended. */
struct deadline {
    double limit_s;
    double spent_s;
    double at_s;
};

struct deadline deadline_of(double seconds);
/* Valid to the end of the enclosing block. */
#define DEADLINE(seconds) ((struct deadline[]){deadline_of(seconds)})
/* Sleeps for a moment. Returns false once the time has run out. */
bool deadline_nap(struct deadline *deadline);

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Start from zeros. */
struct spawn {
    const char *const *argv;                 /* argv[0] is looked up in the caller's PATH */
    char *const *environment;                /* NULL for the caller's */
    bool (*withholds)(const char *variable); /* leaves a NAME=VALUE out of that environment */
    const char *variable;                    /* one more NAME=VALUE */
    int input;                               /* a descriptor, or 0 for none */
    double grace_s;                          /* between SIGTERM and SIGKILL; 0 for SIGKILL at once */

    /* Either of these makes the child a copy of the caller, which must have one thread. `before_exec` may
     * drop root: argv[0], a whole path, is open by then. `work` runs in place of a program, and gives the
     * reply. */
    int (*before_exec)(const void *context, struct error *error);
    json_t *(*work)(const void *context);
    const void *context;

    pid_t pid; /* or a negative errno */
    int output_fd;
    int errors_fd;
    int status;        /* as wait gives it */
    char errors[4096]; /* the end of its standard error */
};

/* Returns -ECHILD if the child failed, with the cause that it printed as the message, and -ETIMEDOUT if it
 * had to be killed. If it ended by itself, even in failure, *output is its standard output, which the caller
 * frees. `output` may be NULL. A child that is stuck on a dead mount is left behind. */
int spawn_run(struct spawn *child, struct deadline *deadline, char **output, struct error *error);

/* For a child that replies in JSON. A failure to start shows in spawn_reply, which must follow. A reply with
 * "error" and "errno" is that failure. Otherwise the caller owns *reply. */
struct spawn *spawn_start(struct spawn *child);
int spawn_reply(struct spawn *child, struct deadline *deadline, json_t **reply, struct error *error);

/* For callers that wait by themselves. The caller frees the array, which is NULL without memory. */
char **spawn_environment(const struct spawn *child);
/* Returns the pid. The child keeps the caller's stream where `streams` has -1. */
pid_t spawn_program(const char *const *argv, char *const *environment, const int streams[3],
                    const sigset_t *mask);
