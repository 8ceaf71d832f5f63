#include "common/base/pages.h"

#include <malloc.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STACK_DROPPED = 256 * 1024 };

void pages_drop_zeros(void *object, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *bytes = object;

    for (size_t at = -(uintptr_t)object % page; at + page <= size; at += page) {
        size_t from = at;

        while (at + page <= size && !bytes[at] && memcmp(bytes + at, bytes + at + 1, page - 1) == 0)
            at += page;
        if (at > from)
            madvise(bytes + from, at - from, MADV_DONTNEED);
    }
}

void pages_drop_unused(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *frame = __builtin_frame_address(0);
    /* The page below this frame's is spared for the call itself. */
    char *end = frame - (uintptr_t)frame % page - page;

    malloc_trim(0);
    /* The kernel keeps a far larger gap below the stack free of other mappings, and passes over the hole. */
    madvise(end - STACK_DROPPED, STACK_DROPPED, MADV_DONTNEED);
}
