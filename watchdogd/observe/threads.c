#include "watchdogd/observe/threads.h"

#include "common/base/array.h"

enum { THREADS_MAX = 16384 };

static void read_process(struct threads *threads, int64_t pid)
{
    struct process now;

    FOR_EACH_OF_PROCESS (thread, pid, "task")
        if (threads->count < THREADS_MAX && process_read_thread(pid, thread.id, &now) == 0 && now.cpu >= 0 &&
            ARRAY_GROW(threads->item, threads->count))
            threads->item[threads->count++] = (struct thread){
                .id = thread.id, .cpu_s = now.own_cpu_s, .cpu = now.cpu, .runnable = now.state == 'R'};
}

int threads_poll(struct threads *threads, const struct process_set *processes)
{
    struct threads now = {.item = malloc(sizeof(struct thread))};

    if (!now.item)
        return -ENOMEM;
    for (size_t i = 0; i < processes->count; i++)
        read_process(&now, processes->member[i].id.pid);
    qsort(now.item, now.count, sizeof(*now.item), compare_pids);
    for (size_t i = 0; threads->count && i < now.count; i++) {
        struct thread *thread = &now.item[i];
        const struct thread *before =
            bsearch(thread, threads->item, threads->count, sizeof(*thread), compare_pids);

        thread->busy = before && before->runnable && thread->runnable && thread->cpu_s > before->cpu_s;
    }
    threads_free(threads);
    *threads = now;
    return 0;
}

void threads_free(struct threads *threads)
{
    free(threads->item);
    *threads = (struct threads){0};
}
