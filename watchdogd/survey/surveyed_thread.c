#include "watchdogd/survey/surveyed_thread.h"

#include <signal.h>
#include <string.h>

#include "common/base/text.h"

static void drop_breakpoint(struct surveyed_thread *thread)
{
    if (thread->breakpoint)
        close(thread->breakpoint);
    thread->breakpoint = 0;
}

void surveyed_thread_free(struct surveyed_thread *thread)
{
    drop_breakpoint(thread);
    free(thread->pages);
}

static bool has_run(const struct surveyed_thread *thread)
{
    return !thread->known || thread->now.state == 'R' || thread->now.state != thread->before.state ||
           thread->counters.switches != thread->counters_before.switches;
}

bool surveyed_thread_begin_look(struct surveyed_thread *thread, const struct thread_context *context)
{
    int64_t pid = context->process->pid;

    thread->known = thread->now.id.pid != 0;
    thread->before = thread->now;
    thread->counters_before = thread->counters;
    if (process_read_thread(pid, thread->id, &thread->now) < 0 || strchr("ZX", thread->now.state) ||
        thread_read_counters(pid, thread->id, &thread->counters) < 0)
        return false;
    thread->known &= thread->now.id.started == thread->before.id.started;
    thread->clock.page = NULL;
    if (has_run(thread))
        thread->refusal = 0;
    if (thread->now.state == 'R' && context->tracer && !thread->counters.traced)
        thread->refusal = thread_clock_start(&thread->clock, thread->id);
    return true;
}

bool surveyed_thread_is_sampling(const struct surveyed_thread *thread)
{
    return thread->clock.page && !thread_clock_is_done(&thread->clock);
}

static void look_at_sleeper(struct surveyed_thread *thread, const struct thread_context *context)
{
    struct sleep sleep;
    int r = thread_read_sleep(thread->id, &sleep);

    thread->reason = (struct sleep_reason){.doing = DOING_SLEEP, .polls = r == -EAGAIN};
    if (r < 0) {
        thread->refusal = r == -EAGAIN || r == -ESRCH || r == -ENOENT ? 0 : r;
        return;
    }
    thread->reason = sleep_explain(&sleep, context->process, thread->id, context->descriptors);
    TEXT_SET(thread->system_call, system_call_name(sleep.number));
    if (context->tracer && !thread->seen.samples && !thread->reason.passive)
        thread_trace_asleep(context->tracer, context->process, thread->id, &sleep, &thread->seen);
}

static bool moves_data(const struct thread_sighting *seen)
{
    return seen->moving > 2 && 2 * seen->moving > seen->samples;
}

/* A stack cannot tell one long wait from many short ones. Only a breakpoint that stays silent can. */
static void hold_in_call(struct surveyed_thread *thread, bool was_armed)
{
    const struct thread_sighting *seen = &thread->seen;
    bool moved = thread->counters.read_bytes != thread->counters_before.read_bytes ||
                 thread->counters.written_bytes != thread->counters_before.written_bytes;

    thread->steady = was_armed && (!seen->samples || seen->wait.return_address == thread->breakpoint_address);
    thread->works |= thread->steady && (moved || moves_data(seen));
    if (!thread->steady) {
        int fd = seen->wait.return_address ? thread_open_breakpoint(thread->id, seen->wait.return_address)
                                           : -ENODATA;

        drop_breakpoint(thread);
        thread->refusal = fd < 0 ? fd : 0;
        thread->breakpoint = fd < 0 ? 0 : fd;
        thread->breakpoint_address = seen->wait.return_address;
    }
    thread->state = !thread->breakpoint ? THREAD_RUNS : seen->wait.outside ? THREAD_OPEN : THREAD_CLOSED;
    thread->doing = seen->wait.doing;
}

static void judge_sleeper(struct surveyed_thread *thread, int64_t pid)
{
    char timers[8];
    const struct stack_wait *wait = &thread->seen.wait;
    /* alarm() leaves no other trace. A shell catches the signal whenever it has a trap. */
    bool has_alarm = thread->counters.caught_signals >> (SIGALRM - 1) & 1 && !thread->reason.passive;
    bool closed = thread->reason.closed && !has_alarm && !wait->outside &&
                  (thread->reason.passive || process_read_entry(pid, "timers", timers, sizeof(timers)) <= 0);

    thread->steady = !has_run(thread);
    thread->state = closed ? THREAD_CLOSED : THREAD_OPEN;
    thread->doing = wait->state == STACK_WAITS && thread->reason.polls ? wait->doing : thread->reason.doing;
}

/* The last call of a parallel region can take the place of the region's own frame. So a worker that sleeps on
 * anything but its pool's lock, or that moves data, is in the program. */
static bool serves(const struct surveyed_thread *thread, int64_t pid)
{
    const struct thread_sighting *seen = &thread->seen;
    bool in_program = thread->now.state == 'R' ? moves_data(seen) : !text_equal(thread->system_call, "futex");

    /* A sleeper's frame pointer is not known, so its stack breaks off in a library that needs one, as UCX
     * does. It could be a thread of the program, so it is left out only while it does not run at all. */
    if (seen->wait.ends_in_runtime && thread->reason.polls && thread->id != pid && !has_run(thread))
        return true;
    return seen->wait.state == STACK_SERVES && !seen->mixed && thread->id != pid &&
           !(seen->wait.in_pool && in_program);
}

void surveyed_thread_end_look(struct surveyed_thread *thread, const struct thread_context *context)
{
    struct thread_sighting *seen = &thread->seen;
    const struct thread_sighting earlier = *seen;
    bool runs = thread->now.state == 'R';
    bool ran_before = thread->known && thread->state == THREAD_RUNS && thread->before.state == 'R';

    if (has_run(thread))
        *seen = (struct thread_sighting){0};
    if (thread->clock.page && (thread->pages || (thread->pages = calloc(1, sizeof(*thread->pages)))))
        thread_trace_running(context->tracer, context->process, &thread->clock, thread->pages, seen);
    if (!runs)
        look_at_sleeper(thread, context);
    bool fired = thread->breakpoint && breakpoint_has_fired(thread->breakpoint);
    bool armed = thread->breakpoint && !fired && thread->known;

    /* On a crowded node a thread may get no CPU while we look. Its breakpoint says that it has not left. */
    if (!seen->samples && (armed || (thread->known && thread->state == THREAD_SERVES))) {
        *seen = earlier;
        seen->samples = seen->moving = 0;
    }
    bool in_call = seen->wait.state == STACK_WAITS && !seen->mixed &&
                   (runs || (has_run(thread) && thread->reason.polls && seen->wait.doing == DOING_RANK));

    thread->works = fired;
    thread->steady = false;
    if (thread_awaits_storage(context->process->pid, &thread->now)) {
        thread->state = THREAD_OPEN;
        thread->doing = DOING_STORAGE;
    } else if (serves(thread, context->process->pid)) {
        thread->state = THREAD_SERVES;
        thread->steady = true;
    } else if (thread->now.state == 'T') {
        thread->state = THREAD_CLOSED;
        thread->doing = DOING_STOPPED;
        thread->steady = !has_run(thread);
    } else if (in_call) {
        hold_in_call(thread, armed);
    } else if (!runs) {
        judge_sleeper(thread, context->process->pid);
    } else {
        thread->state = THREAD_RUNS;
        thread->doing = DOING_COMPUTES;
        thread->works |= ran_before && thread->now.own_cpu_s > thread->before.own_cpu_s;
    }
    /* One that sleeps between the rounds of its call keeps the breakpoint for the next. */
    if (!in_call && (fired || has_run(thread)))
        drop_breakpoint(thread);
}
