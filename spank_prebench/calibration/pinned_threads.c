/* Threads that are each pinned to one CPU. */
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "common/base/duration.h"
#include "spank_prebench/calibration/measure.h"

enum { STACK_BYTES = 256 * 1024 };

struct member {
    pthread_t thread;
    void (*work)(void *context, size_t index);
    void *context;
    size_t index;
    double created_s;
    double share;
};

static void *serve(void *context)
{
    struct member *member = context;

    member->work(member->context, member->index);
    member->share = fmin(1, clock_thread_s() / (clock_steady_s() - member->created_s));
    return NULL;
}

static int start(struct member *member, int64_t cpu)
{
    pthread_attr_t attributes;
    struct cpus one = {0};

    cpus_add(&one, (int)cpu);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setaffinity_np(&attributes, sizeof(one.set), one.set);
    member->created_s = clock_steady_s();
    int r = pthread_create(&member->thread, &attributes, serve, member);

    pthread_attr_destroy(&attributes);
    return -r;
}

int pinned_threads_run(const struct core_speed *cores, size_t count,
                       void (*work)(void *context, size_t index), void *context, double deadline_s,
                       double *shares, struct error *error)
{
    AUTO_FREE struct member *members = calloc(count, sizeof(*members));
    double until = clock_unix_s() + deadline_s;
    struct timespec deadline = {(time_t)until, (long)(fmod(until, 1) * 1e9)};
    struct cpus anywhere;
    size_t started = 0;
    int r = 0;

    if (!members)
        return fail_memory(error);
    cpus_of_thread(&anywhere, 0);
    for (; started < count; started++) {
        members[started] = (struct member){.work = work, .context = context, .index = started};
        if ((r = start(&members[started], cores[started].cpu)) < 0)
            break;
    }
    for (size_t i = 0; i < started; i++) {
        if (pthread_timedjoin_np(members[i].thread, NULL, &deadline) != 0) {
            pthread_setaffinity_np(members[i].thread, sizeof(anywhere.set), anywhere.set);
            pthread_join(members[i].thread, NULL);
        }
        shares[i] = members[i].share;
    }
    return r < 0 ? fail(error, r, "cannot run on CPU %lld: %s", (long long)cores[started].cpu, strerror(-r))
                 : 0;
}
