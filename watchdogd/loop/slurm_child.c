#include "watchdogd/loop/slurm_child.h"

#include "common/base/text.h"

static const double timeout_s = 30;

static void start(sd_event *event, enum slurm_command command, const char *const *arguments,
                  struct child_spec spec, struct child **slot, child_done *done, void *context)
{
    CLEANUP(wordlist_free) struct wordlist line = {0};

    slurm_command_line(&line, command, arguments);
    /* A command that lacks a word could mean something else. An empty name cannot be started. */
    spec.argv = line.failed ? ARGV("", "") : (const char *const *)line.word;
    spec.timeout_s = timeout_s;
    child_start(event, &spec, slot, done, context);
}

void slurm_child_start(sd_event *event, enum slurm_command command, const char *const *arguments,
                       const struct identity *identity, struct child **slot, child_done *done, void *context)
{
    start(event, command, arguments, (struct child_spec){.identity = identity}, slot, done, context);
}

void slurm_child_query(sd_event *event, int64_t job_id, char separator[SEPARATOR_SIZE], struct child **slot,
                       child_done *done, void *context)
{
    char format[FORMAT_SIZE];
    char id[24];

    job_info_format(separator, format);
    TEXT_FORMAT(id, "%lld", (long long)job_id);
    start(event, SLURM_QUERY_JOB, ARGUMENTS(id), (struct child_spec){.variable = format}, slot, done,
          context);
}
