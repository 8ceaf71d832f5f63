#include "watchdogd/survey/stack_wait.h"

#include <string.h>

#include "common/base/text.h"

static const enum doing doings[] = {
    [CALL_RANK] = DOING_RANK, [CALL_LOCK] = DOING_LOCK, [CALL_DEVICE] = DOING_IO};

/* The class of the waiting call that the frame is in, or -1. */
static int class_of(const struct waiting_calls *calls, const struct trace_frame *frame)
{
    for (int class = CALL_RANK; class <= CALL_DEVICE; class ++)
        if (waiting_calls_have_function(calls, class, frame->function) ||
            waiting_calls_have_library(calls, class, frame->module))
            return class;
    return -1;
}

static bool is_runtime(const struct waiting_calls *calls, const char *module)
{
    for (int class = 0; class < CALL_CLASSES; class ++)
        if (waiting_calls_have_library(calls, class, module))
            return true;
    return false;
}

/* The name by which the program knows the call: MPI's C name, or else the outermost that is known. */
static void name_call(const struct trace *trace, size_t caller, struct stack_wait *wait)
{
    for (size_t i = caller; i-- > 0;) {
        const char *function = trace->frame[i].function;
        const char *mpi = text_after(function, "PMPI_") ? function + 1 : function;

        if (text_after(mpi, "MPI_")) {
            TEXT_SET(wait->call, mpi);
            return;
        }
        if (!wait->call[0] && !strstr(function, "+0x") && function[0] != '[')
            TEXT_SET(wait->call, function);
    }
}

void stack_find_wait(const struct waiting_calls *calls, const struct trace *trace, struct stack_wait *wait)
{
    const struct trace_frame *frame = trace->frame;
    const struct trace_frame *call = NULL;
    int class = -1;
    bool own_code = false;
    bool in_runtime = false;

    *wait = (struct stack_wait){.state = STACK_COMPUTES, .caller = trace->depth, .is_static = trace->whole};
    /* The outermost call counts, since those inside it return all the time. But a runtime can call back into
     * the program, as for a parallel region or a reduction, and the search then begins again. */
    for (size_t i = trace->depth; i-- > 0;) {
        bool runtime = is_runtime(calls, frame[i].module);

        own_code |= !runtime;
        in_runtime |= runtime && !waiting_calls_have_library(calls, CALL_SYSTEM, frame[i].module);
        wait->in_python |= text_after(frame[i].module, "python") || text_after(frame[i].module, "libpython");
        wait->is_static &= !runtime;
        wait->outside |= waiting_calls_have_function(calls, CALL_OUTSIDE, frame[i].function);
        if (call && !runtime && !text_equal(frame[i].module, call->module))
            call = NULL;
        if (!call && (class = class_of(calls, &frame[i])) >= 0)
            call = &frame[i];
        if (!call && !runtime)
            wait->caller = i;
    }
    name_call(trace, wait->caller, wait);
    wait->ends_in_runtime = !trace->whole && !own_code && in_runtime && !call;
    if (trace->whole && !own_code && in_runtime) {
        wait->state = STACK_SERVES;
        wait->in_pool = call && class == CALL_LOCK;
    } else if (call) {
        wait->state = STACK_WAITS;
        wait->doing = doings[class];
        wait->return_address = wait->caller < trace->depth ? call[1].address : 0;
    }
}
