#include "watchdogd/observe/closed_processes.h"

#include "common/base/text.h"
#include "common/slurm/launcher.h"

enum { LASTING_POLLS = 3 };
/* Under hidepid, a job that Slurm is clearing away looks like one whose processes are all hidden. */
static const double clearing_max_s = 30;

/* A launcher only passes output on. A task has slurmstepd's name until it starts its program. */
static bool can_hide_a_log(const struct process *process)
{
    return !is_launcher(process->name) && !text_equal(process->name, "slurmstepd") &&
           process_is_closed(process->id.pid);
}

static uint64_t hash_usage(uint64_t hash, const struct process *process)
{
    struct thread_counters counters;

    hash = hash_bytes(hash ? hash : HASH_START, &process->id, sizeof(process->id));
    hash = hash_bytes(hash, &process->cpu_s, sizeof(process->cpu_s));
    FOR_EACH_OF_PROCESS (thread, process->id.pid, "task")
        if (thread_read_counters(process->id.pid, thread.id, &counters) == 0)
            hash = hash_bytes(hash, &counters.switches, sizeof(counters.switches));
    return hash;
}

static void note_child(void *found, int64_t pid)
{
    *(bool *)found |= process_is_hidden(pid);
}

bool closed_processes_have_hidden_child(const struct process_set *processes)
{
    bool found = false;

    if (!proc_hides_processes())
        return false;
    for (size_t i = 0; i < processes->count && !found; i++)
        process_visit_children(&processes->member[i], note_child, &found);
    return found;
}

void closed_processes_poll(struct closed_processes *closed, const struct process_set *processes, bool refused,
                           double now_s)
{
    uint64_t hash = 0;

    closed->name[0] = '\0';
    for (size_t i = 0; refused && i < processes->count; i++)
        if (can_hide_a_log(&processes->member[i])) {
            hash = hash_usage(hash, &processes->member[i]);
            TEXT_SET(closed->name, processes->member[i].name);
        }
    /* Root's sleep in the extern step is there from the first poll, and never runs. Of a process that hidepid
     * hides, we cannot tell. */
    bool ran = (closed->polled && hash && hash != closed->usage_hash) ||
               (processes->count ? closed_processes_have_hidden_child(processes) : proc_hides_processes());

    closed->polled = true;
    closed->usage_hash = hash;
    closed->polls_running = ran ? closed->polls_running + 1 : 0;
    closed->ran_s = ran ? now_s : closed->ran_s;
    closed->shown_s = processes->count ? now_s : closed->shown_s;
}

bool closed_processes_last(const struct closed_processes *closed, double now_s)
{
    return closed->polls_running >= LASTING_POLLS &&
           (closed->shown_s >= now_s || now_s - closed->shown_s > clearing_max_s);
}
