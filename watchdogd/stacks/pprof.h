/* Profiles as `go tool pprof` reads them: gzipped profile.proto. */
#pragma once

#include "watchdogd/stacks/selection.h"

/* The sample types are samples, cpu, off_cpu and wall, and every label is a tag. */
int pprof_write(int fd, const struct selection *selection);
