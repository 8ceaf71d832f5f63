/* Finding the call in which a thread waits, in its stack. */
#pragma once

#include "common/config/waiting_calls.h"
#include "common/model/survey.h"
#include "watchdogd/unwind/address_space.h"

/* What one stack shows. */
struct stack_wait {
    enum { STACK_COMPUTES, STACK_WAITS, STACK_SERVES /* it is a runtime's own thread */ } state;
    enum doing doing;
    bool outside;   /* something outside the job can end the call */
    bool is_static; /* no frame is in a library */
    bool in_python;
    bool ends_in_runtime; /* the stack breaks off there, before any waiting call or any code of the program */
    bool in_pool;         /* it serves, as one of OpenMP's workers */
    uint64_t return_address; /* of the waiting call; zero if the stack ends before its caller */
    char call[80];           /* the waiting call, or else the runtime's function that the program called */
    size_t caller;           /* the innermost frame of the program's own code, or the trace's depth */
};

void stack_find_wait(const struct waiting_calls *calls, const struct trace *trace, struct stack_wait *wait);
