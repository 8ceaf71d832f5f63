/* Arrays that grow by doubling. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

/* Makes room for one more item in the array whose pointer is at `address`. The array starts as NULL, and only
 * this function may enlarge it. Returns false without memory. */
static inline bool array_grow(void *address, size_t count, size_t item_size)
{
    void **items = address;
    void *room = count & (count - 1) ? *items : reallocarray(*items, count ? 2 * count : 1, item_size);

    if (room)
        *items = room;
    return room;
}
#define ARRAY_GROW(items, count) array_grow(&(items), count, sizeof(*(items)))
