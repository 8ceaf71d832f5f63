#include "watchdogd/profiler/members.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/ipc/message.h"
#include "common/linux/cgroup.h"
#include "common/linux/cpu_kin.h"
#include "watchdogd/observe/container.h"

static void add_root(struct order *order, int64_t pid)
{
    struct process stepd;

    for (size_t i = order->root_count; i-- > 0;)
        if (order->roots[i].pid == pid || !process_lives(&order->roots[i]))
            order->roots[i] = order->roots[--order->root_count];
    if (order->root_count < ROOTS_MOST && process_read(pid, &stepd) == 0)
        order->roots[order->root_count++] = stepd.id;
}

void members_find_steps(struct order *order, uid_t uid)
{
    AUTO_NAMES struct names names = {0};
    char marks[3][128];

    TEXT_FORMAT(marks[0], "SLURM_JOB_ID=%lld", (long long)order->wish.job_id);
    TEXT_FORMAT(marks[1], "SLURMD_NODENAME=%s", order->node);
    TEXT_FORMAT(marks[2], "SLURM_STEP_ID=%lld", (long long)order->wish.step_id);
    folder_list(AT_FDCWD, "/proc", &names);
    for (int i = 0; i < names.count; i++) {
        int64_t pid = 0;
        struct stat status;
        char path[64];

        if (text_to_int(names.entry[i]->d_name, 1, INT32_MAX, &pid) < 0 ||
            !TEXT_FORMAT(path, "/proc/%lld", (long long)pid) || stat(path, &status) < 0 ||
            status.st_uid != uid)
            continue;
        pid_t stepd = task_stepd((pid_t)pid);

        if (stepd && process_has_variable(pid, marks[0]) && process_has_variable(pid, marks[1]) &&
            (order->wish.step_id < 0 || process_has_variable(pid, marks[2])))
            add_root(order, stepd);
    }
}

void members_add_step(struct members *members, struct order *order, int64_t stepd)
{
    add_root(order, stepd);
    family_forget_strangers(&members->family);
}

static void find_family(struct family *family, const struct order *order)
{
    struct cgroup cgroup;
    bool step_only = order->wish.step_id >= 0;
    char mark[64];

    TEXT_FORMAT(mark, BATCH_VARIABLE "=%lld", (long long)order->wish.job_id);
    if (cgroup_locate(order->cgroups, "/sys/fs/cgroup", order->wish.job_id, step_only, &cgroup) < 0 ||
        family_from_cgroup(family, cgroup.members) < 0)
        family_from_ancestry(family, order->roots, order->root_count,
                             order->alone && !step_only ? mark : NULL);
    if (container_is_unaccounted(family) && container_adopt_monitors(family))
        family_from_ancestry(family, order->roots, order->root_count, NULL);
}

static void add_threads(struct members *members, const struct process *process)
{
    AUTO_NAMES struct names names = {0};
    char path[64];

    TEXT_FORMAT(path, "/proc/%lld/task", (long long)process->id.pid);
    folder_list(AT_FDCWD, path, &names);
    for (int i = 0; i < names.count && members->thread_count < THREADS_MOST; i++) {
        int64_t id = strtoll(names.entry[i]->d_name, NULL, 10);
        struct cpus cpus;

        members->thread[members->thread_count++] = (struct member_thread){id, process};
        if (cpus_of_thread(&cpus, (pid_t)id) == 0)
            cpus_join(&members->cpus, &cpus);
    }
}

void members_look(struct members *members, const struct order *order)
{
    find_family(&members->family, order);
    members->thread_count = 0;
    if (!members->thread)
        members->thread = calloc(THREADS_MOST, sizeof(*members->thread));
    for (size_t i = 0; members->thread && i < members->family.count; i++)
        add_threads(members, &members->family.member[i]);
}

void members_free(struct members *members)
{
    family_free(&members->family);
    free(members->thread);
    *members = (struct members){0};
}
