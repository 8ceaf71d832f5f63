/* The inner loops, one set for each instruction set. They need only libc, so any compiler can test them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A sanitizer's checks would be measured in place of the machine. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

/* A triad's arrays are aligned to a line, and hold a multiple of TRIAD_STEP elements. */
enum { CACHE_LINE = 64, TRIAD_STEP = 32 };

struct kernel {
    const char *isa;
    bool (*usable)(void);
    int flops_per_round;
    /* Returns false if the result is not the exact one. */
    bool (*multiply_add)(int64_t rounds);
    /* a = b * scale + c. Vector stores bypass the cache, so an element moves 24 bytes and not 32. */
    void (*triad)(double *a, const double *b, const double *c, double scale, size_t count);
};

/* Those of this architecture, the fastest first; the last runs anywhere, and is followed by NULL. */
extern const struct kernel *const kernels[];
/* The fastest that this CPU and its operating system can run, or the one named. NULL if it cannot. */
const struct kernel *kernel_choose(const char *isa);

/* Fills elements `from` to `to` with values whose triad is exact. */
void triad_fill(double *a, double *b, double *c, size_t from, size_t to);
bool triad_is_right(const double *a, double scale, size_t count);

/* Drops memory from every cache, so that a few megabytes measure DRAM behind a cache of any size. Returns
 * false on an architecture that has no such instruction. */
bool cache_evict(const void *memory, size_t bytes, size_t stride);

/* Links `count` places, `stride` bytes apart, into one cycle in an order that no prefetcher can guess. */
void chase_link(void *memory, size_t count, size_t stride);
/* Goes round once. Returns false unless that leads back to the start. */
bool chase_follow(void *memory, size_t count);
