/* Giving memory back to the kernel, for what exists once for each job of a node. No value changes. */
#pragma once

#include <stddef.h>

/* The whole pages of a static or allocated object that hold only zeros, as the unused part of a bounded list
 * does. No other thread may write to it meanwhile. */
void pages_drop_zeros(void *object, size_t size);

/* For the main thread alone: what the allocator has free, and what deeper calls have left on the stack. */
void pages_drop_unused(void);
