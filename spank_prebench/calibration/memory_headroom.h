/* How much memory this process can take before it, or its job, meets a limit. */
#pragma once

#include <stddef.h>

/* From /proc/meminfo, /proc/self/cgroup and the cgroups' mount point. */
size_t headroom_from(const char *meminfo, const char *proc_cgroup, const char *mount);
size_t headroom_bytes(void);
