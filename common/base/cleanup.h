/* Scope-bound ownership: a variable declared with one of these is released when it leaves scope. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

static inline void free_pointer(void *address)
{
    free(*(void **)address);
}

/* Closes *fd if it is open, and leaves errno alone. */
static inline void close_fd(int *fd)
{
    int saved = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static inline void close_file(FILE **file)
{
    if (*file)
        fclose(*file);
}

static inline void close_dir(DIR **dir)
{
    if (*dir)
        closedir(*dir);
}

/* Moves a descriptor out of an AUTO_CLOSE variable. */
static inline int take_fd(int *fd)
{
    int taken = *fd;

    *fd = -1;
    return taken;
}

#define AUTO_FREE CLEANUP(free_pointer)
#define AUTO_CLOSE CLEANUP(close_fd)
#define AUTO_FCLOSE CLEANUP(close_file)
#define AUTO_CLOSEDIR CLEANUP(close_dir)
#define AUTO_JSON CLEANUP(json_decrefp)
