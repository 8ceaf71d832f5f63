#include "spank_prebench/task_barrier.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { TASKS_WAIT_S = 10, LAUNCH_WAIT_S = 40 };

static size_t size_for(int tasks)
{
    return sizeof(struct task_barrier) + (size_t)tasks * sizeof(struct cpus);
}

struct task_barrier *task_barrier_create(int tasks)
{
    struct task_barrier *barrier =
        mmap(NULL, size_for(tasks), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (barrier == MAP_FAILED)
        return NULL;
    barrier->tasks = tasks;
    return barrier;
}

void task_barrier_free(struct task_barrier *barrier, int tasks)
{
    if (barrier)
        munmap(barrier, size_for(tasks));
}

static void wake(atomic_int *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/* In naps of a second, so that time spent suspended counts for one. */
static bool await_count(atomic_int *word, int min, int seconds)
{
    for (int seen = 0; (seen = atomic_load(word)) < min && seconds > 0;) {
        syscall(SYS_futex, word, FUTEX_WAIT, seen, &(struct timespec){.tv_sec = 1}, NULL, 0);
        seconds -= atomic_load(word) == seen;
    }
    return atomic_load(word) >= min;
}

void task_barrier_arrive(struct task_barrier *barrier, int task)
{
    cpus_of_thread(&barrier->masks[task], 0);
    if (atomic_fetch_add(&barrier->arrived, 1) + 1 == barrier->tasks)
        wake(&barrier->arrived);
}

bool task_barrier_await_tasks(struct task_barrier *barrier)
{
    return await_count(&barrier->arrived, barrier->tasks, TASKS_WAIT_S);
}

void task_barrier_announce(struct task_barrier *barrier, enum launch_decision decision)
{
    atomic_store(&barrier->decision, decision);
    wake(&barrier->decision);
}

enum launch_decision task_barrier_await_decision(struct task_barrier *barrier)
{
    return await_count(&barrier->decision, LAUNCH_LEAVE, LAUNCH_WAIT_S) ? atomic_load(&barrier->decision)
                                                                        : LAUNCH_LEAVE;
}
