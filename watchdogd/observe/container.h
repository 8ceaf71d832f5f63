/* Podman's containers, which are not its descendants and may not be in the job's cgroup. */
#pragma once

#include "watchdogd/observe/process_set.h"

/* Whether the job has more Podman commands waiting than containers' monitors. */
bool container_is_unaccounted(const struct process_set *processes);

/* Adds the monitor (conmon) of each container that a member is attached to. Returns whether it found any. */
bool container_adopt_monitors(struct process_set *processes);

/* Whether the process has left the job's tree for Podman's, where only a cgroup lets Slurm suspend it. */
bool container_is_apart(const struct process_set *processes, const struct process *process);
