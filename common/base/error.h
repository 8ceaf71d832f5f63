/* The one error convention: a function returns a negative errno and leaves a message for the user. */
#pragma once

#include "common/base/cleanup.h"

struct error {
    char text[768];
};

void error_write(struct error *error, int errnum, const char *format, ...) PRINTF(3, 4);

/* errno as a return value; never zero. */
static inline int errno_code(void)
{
    int code = -errno;

    return code < 0 ? code : -EIO;
}

/* Sets the message and yields `code`. `error` may be NULL, and its old text may be an argument. */
#define fail(error, code, ...) (error_write(error, 0, __VA_ARGS__), (code))

/* The same for a failed system call: appends errno's text and yields -errno. */
#define fail_errno(error, ...) (error_write(error, errno, __VA_ARGS__), errno_code())

#define fail_memory(error) fail(error, -ENOMEM, "out of memory")
