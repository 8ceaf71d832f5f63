/* Whether a running job makes good use of its CPUs. Affinity is only advice, which launchers and libraries
 * change, so what the launch arranged proves nothing. It runs with the job's uid and gid. */
#pragma once

#include "common/model/notice.h"
#include "common/model/step.h"
#include "watchdogd/observe/threads.h"

enum audit_kind { AUDIT_OVERSUBSCRIBED, AUDIT_PINNED, AUDIT_SIBLINGS, AUDIT_IDLE, AUDIT_KIND_COUNT };

/* How long a state must last, beside three polls in a row, before it is a finding. */
struct audit_limits {
    double crowded_s;
    double idle_s; /* programs have serial phases, so this should be minutes */
};

struct busy_thread {
    int cpu;
    struct cpus mask;
};

struct audit_sample {
    double now_s;
    double used_cpus; /* CPU time over wall time since the sample before */
    const struct busy_thread *busy;
    size_t busy_count;
};

struct streak {
    int polls;
    double since_s;
    bool reported;
};

/* Start from zeros, and free `threads` at the end. */
struct audit {
    struct notices notices; /* all findings so far: oversubscribed, pinned_threads, shared_cores, idle_cpus */
    struct streak streak[AUDIT_KIND_COUNT];
    struct threads threads;
    double polled_s;
    double cpu_s;
    int16_t core_of[CPUS_MAX]; /* one more than the lowest sibling; zero until it has been read */
};

/* Adds to audit->notices, each kind at most once. Call it as often as you like: it polls once a second at
 * most, and less often at many threads. `now_s` is on a clock that stops while the job is suspended. */
void audit_poll(struct audit *audit, const struct process_set *processes, const struct allocation *allocation,
                const struct audit_limits *limits, double now_s);
/* The part of a poll that comes after reading the threads. */
void audit_judge(struct audit *audit, const struct audit_sample *sample, const struct allocation *allocation,
                 const struct audit_limits *limits);
