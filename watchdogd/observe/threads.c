#include "watchdogd/observe/threads.h"

#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

enum { THREADS_MAX = 16384 };
/* Numbered as in proc(5). */
enum { STAT_STATE = 3, STAT_UTIME = 14, STAT_STIME = 15, STAT_PROCESSOR = 39 };

int thread_parse_stat(const char *text, struct thread *thread)
{
    /* The name is the thread's own choice, and can hold spaces and brackets. */
    const char *at = strrchr(text, ')');

    *thread = (struct thread){.id = strtoll(text, NULL, 10)};
    for (int field = STAT_STATE; at && (at = strchr(at, ' ')); field++) {
        at++;
        if (field == STAT_STATE)
            thread->runnable = *at == 'R';
        if (field == STAT_UTIME || field == STAT_STIME)
            thread->ticks += strtoll(at, NULL, 10);
        if (field == STAT_PROCESSOR) {
            long cpu = strtol(at, NULL, 10);

            thread->cpu = (int)cpu;
            return cpu >= 0 && cpu < CPUS_MAX ? 0 : -EBADMSG;
        }
    }
    return -EBADMSG;
}

static void read_process(struct threads *threads, int64_t pid)
{
    char path[320];
    char text[1024];

    TEXT_FORMAT(path, "/proc/%lld/task", (long long)pid);
    AUTO_CLOSEDIR DIR *folder = opendir(path);

    for (const struct dirent *entry = NULL;
         folder && threads->count < THREADS_MAX && (entry = readdir(folder));) {
        TEXT_FORMAT(path, "/proc/%lld/task/%s/stat", (long long)pid, entry->d_name);
        if (entry->d_name[0] != '.' && file_read_start(path, text, sizeof(text)) > 0 &&
            thread_parse_stat(text, &threads->item[threads->count]) == 0)
            threads->count++;
    }
}

static int by_id(const void *a, const void *b)
{
    const struct thread *first = a;
    const struct thread *second = b;

    return (first->id > second->id) - (first->id < second->id);
}

int threads_poll(struct threads *threads, const struct process_set *processes)
{
    /* Pages that are not used cost nothing. */
    struct threads now = {.item = malloc(THREADS_MAX * sizeof(struct thread))};

    if (!now.item)
        return -ENOMEM;
    for (size_t i = 0; i < processes->count; i++)
        read_process(&now, processes->member[i].id.pid);
    qsort(now.item, now.count, sizeof(*now.item), by_id);
    for (size_t i = 0; threads->count && i < now.count; i++) {
        struct thread *thread = &now.item[i];
        const struct thread *before = bsearch(thread, threads->item, threads->count, sizeof(*thread), by_id);

        thread->busy = before && before->runnable && thread->runnable && thread->ticks > before->ticks;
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
