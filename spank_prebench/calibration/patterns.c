/* What the memory kernels work on. */
#include "spank_prebench/calibration/kernel.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <x86intrin.h>
#endif

UNCHECKED void triad_fill(double *a, double *b, double *c, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++) {
        a[i] = -1;
        b[i] = (double)(int64_t)i;
        c[i] = (double)(int64_t)(i % 8);
    }
}

UNCHECKED bool triad_is_right(const double *a, double scale, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i] != (double)(int64_t)i * scale + (double)(int64_t)(i % 8))
            return false;
    return true;
}

#if defined(__x86_64__)
__attribute__((target("clflushopt"))) static void evict_unordered(const char *memory, size_t bytes,
                                                                  size_t stride)
{
    for (size_t at = 0; at < bytes; at += stride)
        _mm_clflushopt((void *)(memory + at));
}

bool cache_evict(const void *memory, size_t bytes, size_t stride)
{
    unsigned a = 0;
    unsigned b = 0;
    unsigned c = 0;
    unsigned d = 0;

    if (__get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_CLFLUSHOPT))
        evict_unordered(memory, bytes, stride);
    else
        for (size_t at = 0; at < bytes; at += stride)
            _mm_clflush((const char *)memory + at);
    _mm_mfence();
    return true;
}
#elif defined(__aarch64__)
bool cache_evict(const void *memory, size_t bytes, size_t stride)
{
    for (size_t at = 0; at < bytes; at += stride)
        __asm__ volatile("dc civac, %0" : : "r"((const char *)memory + at) : "memory");
    __asm__ volatile("dsb ish" : : : "memory");
    return true;
}
#else
bool cache_evict(const void *memory, size_t bytes, size_t stride)
{
    return false;
}
#endif

static void **place(void *memory, size_t index, size_t stride)
{
    return (void **)(void *)((char *)memory + index * stride);
}

/* Sattolo's shuffle, which leaves a single cycle. */
void chase_link(void *memory, size_t count, size_t stride)
{
    uint64_t random = 1;

    for (size_t i = 0; i < count; i++)
        *place(memory, i, stride) = place(memory, i, stride);
    for (size_t i = count - 1; i > 0; i--) {
        random = random * UINT64_C(6364136223846793005) + 1;
        void **other = place(memory, (size_t)(random >> 33) % i, stride);
        void *next = *other;

        *other = *place(memory, i, stride);
        *place(memory, i, stride) = next;
    }
}

UNCHECKED bool chase_follow(void *memory, size_t count)
{
    void **at = *(void **)memory;
    size_t hops = 1;

    for (; at != memory && hops < count; hops++)
        at = *at;
    return at == memory && hops == count;
}
