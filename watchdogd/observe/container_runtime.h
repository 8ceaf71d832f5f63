/* What Podman and Apptainer are doing among a job's processes. */
#pragma once

#include "watchdogd/observe/process_set.h"

enum role {
    ROLE_NONE,
    ROLE_CHECKS, /* our own loader, whose child loads if it must */
    ROLE_LOADS,
    ROLE_RUNS,
    ROLE_JOINS, /* a container that runs already */
};

/* It reads the command line only of a process that has a runtime's name. */
enum role container_runtime_role(const struct process *process);

/* Whether the process stands for a running container: Podman's monitor, or the first program under
 * Apptainer's. `parent` may be NULL. */
bool container_runtime_is_container(const struct process *process, const struct process *parent);

struct image_facts {
    char name[80];
    bool copied; /* for each container, as Podman's vfs driver does */
};

/* Of such a container. What cannot be found is left as it is. */
void container_runtime_describe(const struct process *process, const struct process *parent,
                                struct image_facts *facts);
