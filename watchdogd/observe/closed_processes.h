/* The job's processes whose files and I/O the kernel hides from their own user. A log that such a process
 * writes cannot be found. But /proc still shows whether it runs, and one that does not run writes nothing. */
#pragma once

#include "watchdogd/observe/process_set.h"

/* Start from zeros. */
struct closed_processes {
    bool polled;
    uint64_t usage_hash; /* of their pids, CPU times and context switches; 0 if there are none */
    int polls_running;   /* in a row, at which one had run since the poll before */
    double ran_s;        /* when one was last found to have run, or 0 */
    double shown_s;      /* when a member was last to be seen, or 0 */
    char name[16];       /* of one of them; empty if hidepid hides that too */
};

/* `refused` is false if each member's I/O could be read at this poll, which saves the search. */
void closed_processes_poll(struct closed_processes *closed, const struct process_set *processes, bool refused,
                           double now_s);

/* Whether one goes on running, so that the user should hear of it. A program such as ping or sudo is closed
 * too, but soon ends. */
bool closed_processes_last(const struct closed_processes *closed, double now_s);

/* Whether hidepid hides a child of one of the members altogether. */
bool closed_processes_have_hidden_child(const struct process_set *processes);
