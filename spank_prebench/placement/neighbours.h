/* The other jobs on this node, found without asking the controller: each step's slurmstepd listens on a
 * socket NODE_JOB.STEP in slurmd's spool folder, where no user can make one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { NEIGHBOURS_MAX = 512 };

struct neighbour_search {
    char prefix[112];  /* of the sockets' paths, up to the job's id */
    int64_t own_first; /* a heterogeneous job has a range of ids */
    int64_t own_last;
};

struct neighbours {
    size_t count;
    int64_t job[NEIGHBOURS_MAX];
};

/* In slurmstepd: learns the prefix from its own socket. Returns false if that is not open. */
bool neighbours_locate(struct neighbour_search *search, const char *node, int64_t job_id);
/* In a task: those that have tasks and are not suspended. */
void neighbours_find(const struct neighbour_search *search, struct neighbours *neighbours);
/* All that a table like /proc/net/unix lists. */
void neighbours_parse(const struct neighbour_search *search, FILE *sockets, struct neighbours *neighbours);
