#include "watchdogd/helper/signal_script.h"

#include "common/base/spawn.h"
#include "common/base/text.h"
#include "common/ipc/signal_request.h"
#include "common/slurm/launcher.h"
#include "common/slurm/names.h"
#include "watchdogd/observe/container.h"

/* The script leads a process group, unlike a program that another plugin has started. Returns NULL if it has
 * ended. */
static const struct process *find_script(const struct process_set *processes, int64_t stepd)
{
    for (const struct process *each = processes->member; each < processes->member + processes->count; each++)
        if (each->parent == stepd && each->state != 'Z' && getpgid((pid_t)each->id.pid) == each->id.pid)
            return each;
    return NULL;
}

/* Without cgroups, only its process group ties an orphan to the script. */
static void adopt_group(struct process_set *processes, int64_t group)
{
    struct process process;

    FOR_EACH_PROCESS (each)
        if (getpgid((pid_t)each.id) == group && process_read(each.id, &process) == 0)
            process_set_adopt(processes, &process);
}

/* mpirun and Podman pass a signal on to what they have started, which would so get it twice. */
static bool is_launched(const struct process_set *processes, const struct process *process)
{
    const struct process *above = process;

    /* Pids that were used again can make a ring. */
    for (size_t depth = 0; depth < processes->count && (above = process_set_find(processes, above->parent));
         depth++)
        if (is_launcher(above->name))
            return true;
    return container_is_apart(processes, process);
}

static bool has_child(const struct process_set *processes, const struct process *process)
{
    for (const struct process *each = processes->member; each < processes->member + processes->count; each++)
        if (each->parent == process->id.pid)
            return true;
    return false;
}

/* Such as tee. The program that writes to it would die of SIGPIPE before it had saved. */
static bool is_filter(const struct process *process, int signal)
{
    struct stat input;

    return !process_survives_signal(process->id.pid, signal) &&
           process_stat_entry(process->id.pid, "fd/0", &input) == 0 && S_ISFIFO(input.st_mode);
}

/* If a script died of the signal, Slurm would kill its programs before they had saved. If it were spared, it
 * would go on to its next command with half a result. So it is stopped, and dies of the signal when it is
 * continued. */
static int send_checkpoint(const struct process_set *processes, const struct process *process, int signal)
{
    struct deadline deadline = deadline_of(1);
    pid_t pid = (pid_t)process->id.pid;
    struct process now;

    if (has_child(processes, process) && !process_survives_signal(pid, signal)) {
        kill(pid, SIGSTOP);
        while (process_read(pid, &now) == 0 && now.state != 'T' && now.state != 'Z')
            if (!deadline_nap(&deadline))
                return 0;
    } else if (is_filter(process, signal)) {
        return 0;
    }
    return kill(pid, signal);
}

static int send_to(const struct process_set *processes, const struct process *process,
                   const struct signal_request *asked)
{
    if (text_equal(process->name, SLURM_SRUN))
        return 0;
    return asked->checkpoint && asked->after_s <= 0 ? send_checkpoint(processes, process, (int)asked->signal)
                                                    : kill((pid_t)process->id.pid, (int)asked->signal);
}

/* The script comes first, so that it does not go on to its next command. */
static int signal_all(const struct process_set *processes, const struct process *script,
                      const struct signal_request *asked, struct error *error)
{
    if (send_to(processes, script, asked) < 0 && errno != ESRCH)
        return fail_errno(error, "cannot signal the job's script");
    for (const struct process *each = processes->member; each < processes->member + processes->count; each++)
        if (each != script && process_lives(&each->id) &&
            (getpgid((pid_t)each->id.pid) == script->id.pid || !is_launched(processes, each)))
            send_to(processes, each, asked);
    return 0;
}

/* Whether a process has not been stopped, and still runs. Those that send_checkpoint has stopped wait for it.
 */
static bool any_is_saving(const struct process_set *processes)
{
    struct process now;

    for (const struct process *each = processes->member; each < processes->member + processes->count; each++)
        if (process_read(each->id.pid, &now) == 0 && now.id.started == each->id.started && now.state != 'T' &&
            now.state != 'Z')
            return true;
    return false;
}

int signal_script_serve(const json_t *request, json_t *reply, struct error *error)
{
    CLEANUP(process_set_free) struct process_set processes = {0};
    struct signal_request asked = {0};
    struct cgroup cgroup;

    if (fields_decode(signal_request_fields, request, &asked, error) < 0)
        return -EBADMSG;
    const struct job_search search = {asked.job_id, true, asked.cgroups, &asked.stepd, .root_count = 1};
    struct deadline deadline = deadline_of(asked.after_s);

    process_set_of_job(&processes, &search, &cgroup);
    const struct process *script = find_script(&processes, asked.stepd.pid);

    while (script && process_lives(&script->id) && (!asked.checkpoint || any_is_saving(&processes)) &&
           deadline_nap(&deadline))
        continue;
    if (script && !cgroup.members[0])
        adopt_group(&processes, script->id.pid);
    process_set_of_job(&processes, &search, &cgroup);
    script = find_script(&processes, asked.stepd.pid);
    if (!script)
        return asked.after_s > 0 ? 0
                                 : fail(error, -ESRCH, "the job's script is not among its user's processes");
    return signal_all(&processes, script, &asked, error);
}
