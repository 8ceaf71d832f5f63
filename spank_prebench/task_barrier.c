#include "spank_prebench/task_barrier.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { TASKS_WAIT_S = 10, VERDICT_WAIT_S = 40 };

static size_t size_for(int tasks)
{
    return sizeof(struct muster) + (size_t)tasks * sizeof(struct cpus);
}

struct muster *muster_create(int tasks)
{
    struct muster *muster =
        mmap(NULL, size_for(tasks), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (muster == MAP_FAILED)
        return NULL;
    muster->tasks = tasks;
    return muster;
}

void muster_free(struct muster *muster, int tasks)
{
    if (muster)
        munmap(muster, size_for(tasks));
}

static void wake(atomic_int *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/* In naps of a second, so that time spent suspended counts for one. */
static bool await_at_least(atomic_int *word, int least, int seconds)
{
    for (int seen = 0; (seen = atomic_load(word)) < least && seconds > 0;) {
        syscall(SYS_futex, word, FUTEX_WAIT, seen, &(struct timespec){.tv_sec = 1}, NULL, 0);
        seconds -= atomic_load(word) == seen;
    }
    return atomic_load(word) >= least;
}

void muster_arrive(struct muster *muster, int task)
{
    cpus_of_thread(&muster->masks[task], 0);
    if (atomic_fetch_add(&muster->arrived, 1) + 1 == muster->tasks)
        wake(&muster->arrived);
}

bool muster_await_tasks(struct muster *muster)
{
    return await_at_least(&muster->arrived, muster->tasks, TASKS_WAIT_S);
}

void muster_announce(struct muster *muster, enum verdict verdict)
{
    atomic_store(&muster->verdict, verdict);
    wake(&muster->verdict);
}

enum verdict muster_await_verdict(struct muster *muster)
{
    return await_at_least(&muster->verdict, VERDICT_LEAVE, VERDICT_WAIT_S) ? atomic_load(&muster->verdict)
                                                                           : VERDICT_LEAVE;
}
