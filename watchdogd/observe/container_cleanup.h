/* Containers outlive the command that started them, and Slurm may not know them for the job's. Both ways of
 * ending them run with the job's ids. */
#pragma once

#include "common/linux/proc_cmdline.h"
#include "watchdogd/observe/process_set.h"

enum { LEFTOVERS_MOST = 256 };

/* The containers that a job was seen to start. Start from zeros. */
struct leftovers {
    size_t count;
    struct leftover {
        struct process_id monitor;
        struct words arguments;
        struct words environment;
    } item[LEFTOVERS_MOST];
};

void leftovers_note(struct leftovers *leftovers, const struct family *family);
/* Once the job has ended: kills those that still run, if `kills`, and tidies up after each monitor that was
 * killed itself. Only a container that was run with --rm is removed. It does not wait. */
void leftovers_end(struct leftovers *leftovers, bool kills);
void leftovers_free(struct leftovers *leftovers);

/* The errand for a "containers" message: stops all that have the step's label, and removes those that were
 * made from the job's image. It replaces the caller's environment. */
int errand_containers(const json_t *request, json_t *reply, struct error *error);
