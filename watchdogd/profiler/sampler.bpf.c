/* Samples one job's threads: those on a CPU from a clock, and the others by walking the tasks, which also
 * finds one that has slept since before we came. Code without frame pointers cannot be unwound here, so a
 * sample has the registers and the top of the stack. It needs Linux 5.15. */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "watchdogd/profiler/sampler.bpf.h"

enum { PAGE_BYTES = 4096, NAMESPACE_LEVELS = 4, GENERATIONS = 8, TASK_RUNNING = 0 };

/* The kernel lends its helpers only to programs that say so. */
char licence[] SEC("license") = "GPL";

/* Only what is read; libbpf finds the offsets in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
    unsigned int inum;
};
struct pid_namespace {
    struct ns_common ns;
};
struct upid {
    int nr;
    struct pid_namespace *ns;
};
struct pid {
    unsigned int level;
    struct upid numbers[1];
};
typedef struct {
    __u32 val;
} kuid_t;
typedef struct {
    __u32 val;
} kgid_t;
struct cred {
    kuid_t uid, euid, suid;
    kgid_t gid, egid, sgid;
};
struct mm_struct {
    unsigned long start_stack;
};
struct task_struct {
    unsigned int __state; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the kernel's */
    struct mm_struct *mm;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    __u64 start_boottime;
    const struct cred *cred;
    char comm[16];
};
struct bpf_iter_meta {
    struct seq_file *seq;
};
struct bpf_iter__task { /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the kernel's */
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};
#pragma clang attribute pop

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct bpf_setup);
} setups SEC(".maps");

/* By pid, the tick at which the process started, so that a pid that is used again is no member. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MEMBERS_MAX);
    __type(key, __u32);
    __type(value, __u64);
} members SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} ring SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct bpf_thread);
} scratch SEC(".maps");

static __always_inline __u32 visible_id(struct task_struct *task, const struct bpf_setup *setup)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    unsigned int levels = BPF_CORE_READ(pid, level);

    for (unsigned int level = 0; level < NAMESPACE_LEVELS && level <= levels; level++) {
        struct upid *number = (struct upid *)((char *)pid->numbers + level * bpf_core_type_size(struct upid));

        if (BPF_CORE_READ(number, ns, ns.inum) == setup->pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline int is_member(struct task_struct *task, const struct bpf_setup *setup)
{
    struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    __u32 pid = visible_id(leader, setup);
    const __u64 *started = bpf_map_lookup_elem(&members, &pid);

    return started && *started == BPF_CORE_READ(leader, start_boottime) / setup->ns_per_tick;
}

/* A member's child belongs before the loader has heard of it. */
static __always_inline int descends_from_member(struct task_struct *task, const struct bpf_setup *setup)
{
    for (int i = 0; i < GENERATIONS; i++, task = BPF_CORE_READ(task, real_parent))
        if (is_member(task, setup))
            return 1;
    return 0;
}

static __always_inline void describe(struct task_struct *task, const struct bpf_setup *setup,
                                     struct bpf_thread *thread)
{
    struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    const struct cred *cred = BPF_CORE_READ(task, cred);
    __u32 uid = BPF_CORE_READ(cred, uid.val);
    __u32 gid = BPF_CORE_READ(cred, gid.val);
    __u32 count = setup->register_count;

    thread->pid = visible_id(leader, setup);
    thread->uid = uid == BPF_CORE_READ(cred, euid.val) && uid == BPF_CORE_READ(cred, suid.val) &&
                          gid == BPF_CORE_READ(cred, egid.val) && gid == BPF_CORE_READ(cred, sgid.val)
                      ? uid
                      : MIXED_IDS;
    thread->state = BPF_CORE_READ(task, __state);
    BPF_CORE_READ_INTO(&thread->name, leader, comm);
    if (count <= TASK_REGISTERS)
        bpf_probe_read_kernel(thread->registers, count * sizeof(__u64),
                              (void *)bpf_task_pt_regs(task)); /* NOLINT(performance-no-int-to-ptr) */
}

/* A page that cannot be read, such as an untouched part of a large array, gives zeros. */
static __always_inline void copy_stack(struct task_struct *task, __u64 pointer, struct bpf_running *sample)
{
    __u64 from = (pointer - RED_ZONE_BYTES) & ~(__u64)(PAGE_BYTES - 1);
    __u64 main_end = BPF_CORE_READ(task, mm, start_stack);

    sample->thread.stack_length = 0;
    for (__u32 at = 0; at < STACK_COPY_BYTES && (from > main_end || from + at <= main_end); at += PAGE_BYTES)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        if (bpf_probe_read_user(sample->stack + at, PAGE_BYTES, (void *)(from + at)) == 0)
            sample->thread.stack_length = at + PAGE_BYTES;
}

SEC("perf_event")
int on_cpu(void *context)
{
    struct bpf_setup *setup = bpf_map_lookup_elem(&setups, &(__u32){0});
    struct task_struct *task = bpf_get_current_task_btf();

    if (!setup || !task->mm || !descends_from_member(task, setup))
        return 0;
    struct bpf_running *sample = bpf_ringbuf_reserve(&ring, sizeof(*sample), 0);
    __u32 index = setup->stack_register;

    if (!sample) {
        __sync_fetch_and_add(&setup->lost, 1);
        return 0;
    }
    long bytes = bpf_get_stack(context, sample->thread.kernel, sizeof(sample->thread.kernel), 0);

    describe(task, setup, &sample->thread);
    sample->thread.kernel_depth = bytes > 0 ? (__u64)bytes / sizeof(__u64) : 0;
    copy_stack(task, index < TASK_REGISTERS ? sample->thread.registers[index] : 0, sample);
    /* The loader comes by itself often enough, unless the ring fills sooner. */
    bpf_ringbuf_submit(sample, bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > RING_BYTES / 4
                                   ? BPF_RB_FORCE_WAKEUP
                                   : BPF_RB_NO_WAKEUP);
    return 0;
}

SEC("iter/task")
int off_cpu(struct bpf_iter__task *context)
{
    const struct bpf_setup *setup = bpf_map_lookup_elem(&setups, &(__u32){0});
    struct bpf_thread *thread = bpf_map_lookup_elem(&scratch, &(__u32){0});
    struct task_struct *task = context->task;

    if (!setup || !thread || !task || !task->mm || task->__state == TASK_RUNNING || !is_member(task, setup))
        return 0;
    long bytes = bpf_get_task_stack(task, thread->kernel, sizeof(thread->kernel), 0);

    describe(task, setup, thread);
    thread->kernel_depth = bytes > 0 ? (__u64)bytes / sizeof(__u64) : 0;
    bpf_seq_write(context->meta->seq, thread, sizeof(*thread));
    return 0;
}
