#include "common/pages.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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
