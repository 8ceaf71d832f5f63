/* What Podman and Apptainer are doing among a job's processes. */
#pragma once

#include "watchdogd/follow/family.h"

enum role {
    ROLE_NONE,
    ROLE_CHECKS, /* our own loader, whose child loads if it must */
    ROLE_LOADS,
    ROLE_RUNS,
    ROLE_JOINS, /* a container that runs already */
};

/* It reads the command line only of a process that has an engine's name. */
enum role engine_role(const struct process *process);

/* Whether `process` is the first program of a container, which `parent` watches over. */
bool engine_is_payload(const struct process *process, const struct process *parent);

struct image_facts {
    char name[80];
    bool copied; /* for each container, as Podman's vfs driver does */
};

/* Of the container that `parent` watches over. What cannot be found is left as it is. */
void engine_describe(const struct process *parent, struct image_facts *facts);
