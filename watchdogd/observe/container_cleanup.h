/* Containers outlive the command that started them, and Slurm may not know them for the job's. Both ways of
 * ending them run with the job's ids. */
#pragma once

#include "common/linux/proc_cmdline.h"
#include "watchdogd/observe/process_set.h"

enum { CONTAINERS_MAX = 256 };

/* The containers that a job was seen to start. Start from zeros. */
struct container_cleanup {
    size_t count;
    struct container {
        struct process_id monitor;
        struct proc_cmdline arguments;
        struct proc_cmdline environment;
    } item[CONTAINERS_MAX];
};

void container_cleanup_note(struct container_cleanup *cleanup, const struct process_set *processes);
/* Once the job has ended: kills those that still run, if `kills`, and tidies up after each monitor that was
 * killed itself. Only a container that was run with --rm is removed. It does not wait. */
void container_cleanup_end(struct container_cleanup *cleanup, bool kills);
void container_cleanup_free(struct container_cleanup *cleanup);

/* The errand for a "containers" message: stops all that have the step's label, and removes those that were
 * made from the job's image. It replaces the caller's environment. */
int serve_containers(const json_t *request, json_t *reply, struct error *error);
