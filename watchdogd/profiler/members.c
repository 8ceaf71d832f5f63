#include "watchdogd/profiler/members.h"

#include "common/base/text.h"
#include "common/linux/cpus.h"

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
    struct job_search search = {request->sampling.job_id, request->sampling.step_id >= 0,
                                request->cgroups,         request->roots,
                                request->root_count,      .marked = request->alone};
    struct cgroup cgroup;

    process_set_of_job(&members->processes, &search, &cgroup);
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
