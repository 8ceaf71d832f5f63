#include "watchdogd/loop/slurm_child.h"

static const double timeout_s = 30;

void slurm_child_start(sd_event *event, enum slurm_command command, const char *const *arguments,
                       const char *variable, struct child **slot, child_done *done, void *context)
{
    CLEANUP(wordlist_free) struct wordlist line = {0};

    slurm_command_line(&line, command, arguments);
    /* A command that lacks a word could mean something else. An empty name cannot be started. */
    struct child_spec spec = {.argv = line.failed ? ARGUMENTS("", NULL) : (const char *const *)line.word,
                              .variable = variable,
                              .timeout_s = timeout_s};

    child_start(event, &spec, slot, done, context);
}
