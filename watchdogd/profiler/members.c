#include "watchdogd/profiler/members.h"

#include "common/base/text.h"
#include "common/ipc/message.h"
#include "common/linux/cgroup.h"
#include "common/linux/cpus.h"
#include "watchdogd/observe/container.h"

static void add_root(struct profiler_request *request, int64_t pid)
{
    struct process stepd;

    for (size_t i = request->root_count; i-- > 0;)
        if (request->roots[i].pid == pid || !process_lives(&request->roots[i]))
            request->roots[i] = request->roots[--request->root_count];
    if (request->root_count < ROOTS_MAX && process_read(pid, &stepd) == 0)
        request->roots[request->root_count++] = stepd.id;
}

void members_find_steps(struct profiler_request *request, uid_t uid)
{
    struct stat status;
    char marks[3][128];

    TEXT_FORMAT(marks[0], "SLURM_JOB_ID=%lld", (long long)request->sampling.job_id);
    TEXT_FORMAT(marks[1], "SLURMD_NODENAME=%s", request->node);
    TEXT_FORMAT(marks[2], "SLURM_STEP_ID=%lld", (long long)request->sampling.step_id);
    FOR_EACH_PROCESS (each) {
        int64_t pid = each.id;
        pid_t stepd =
            process_stat_entry(pid, "", &status) == 0 && status.st_uid == uid ? task_stepd((pid_t)pid) : 0;

        if (stepd && process_has_variable(pid, marks[0]) && process_has_variable(pid, marks[1]) &&
            (request->sampling.step_id < 0 || process_has_variable(pid, marks[2])))
            add_root(request, stepd);
    }
}

void members_add_step(struct members *members, struct profiler_request *request, int64_t stepd)
{
    add_root(request, stepd);
    process_set_forget_non_members(&members->processes);
}

static void find_processes(struct process_set *processes, const struct profiler_request *request)
{
    struct cgroup cgroup;
    bool step_only = request->sampling.step_id >= 0;
    char mark[64];

    TEXT_FORMAT(mark, BATCH_VARIABLE "=%lld", (long long)request->sampling.job_id);
    if (cgroup_locate(request->cgroups, CGROUP_MOUNT, request->sampling.job_id, step_only, &cgroup) < 0 ||
        process_set_from_cgroup(processes, cgroup.members) < 0)
        process_set_from_ancestry(processes, request->roots, request->root_count,
                                  request->alone && !step_only ? mark : NULL);
    if (container_is_unaccounted(processes) && container_adopt_monitors(processes))
        process_set_from_ancestry(processes, request->roots, request->root_count, NULL);
}

static void add_threads(struct members *members, const struct process *process)
{
    struct cpus cpus;

    FOR_EACH_OF_PROCESS (thread, process->id.pid, "task") {
        if (members->thread_count == THREADS_MAX)
            break;
        members->thread[members->thread_count++] = (struct member_thread){thread.id, process};
        if (cpus_of_thread(&cpus, (pid_t)thread.id) == 0)
            cpus_join(&members->cpus, &cpus);
    }
}

void members_poll(struct members *members, const struct profiler_request *request)
{
    find_processes(&members->processes, request);
    members->thread_count = 0;
    if (!members->thread)
        members->thread = calloc(THREADS_MAX, sizeof(*members->thread));
    for (size_t i = 0; members->thread && i < members->processes.count; i++)
        add_threads(members, &members->processes.member[i]);
}

void members_free(struct members *members)
{
    process_set_free(&members->processes);
    free(members->thread);
    *members = (struct members){0};
}
