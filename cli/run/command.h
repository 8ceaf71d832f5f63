/* The command of `prebench run`: starting it, passing signals on to it, and stopping it with all it started.
 */
#pragma once

#include "cli/run/relay.h"
#include "common/linux/process.h"

struct command {
    struct process_id supervisor; /* this process, which adopts the command's orphans */
    pid_t pid;
    int status;       /* as from wait; -1 while it runs */
    bool resumed;     /* this process has been stopped and continued; the caller clears it */
    bool interrupted; /* it was asked to end from outside */
    int signals;
    struct relay relays[2];
    size_t relay_count; /* one if standard output and error go to the same place, so they stay in order */
};

/* Fails with -ENOENT or -EACCES if the program cannot be run. Call command_close after a failure too. */
int command_start(struct command *command, char *const *argv, struct error *error);

/* Handles signals and output until something happens or the time is up. `output` hears of each piece. */
void command_wait(struct command *command, double timeout_s,
                  void (*output)(void *context, size_t stream, const char *data, size_t length),
                  void *context);

/* After the command has ended, asks for the rest of its output; command_is_flushed tells when that is out. */
void command_flush(struct command *command);
bool command_is_flushed(const struct command *command);
bool command_is_held_up(const struct command *command);

/* Signals the command and all its descendants. Returns how many of them live. */
size_t command_signal_all(const struct command *command, int signal);
void command_close(struct command *command);
