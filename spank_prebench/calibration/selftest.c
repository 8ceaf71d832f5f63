/* Runs every kernel that this CPU can, and prints one line each. It is built only by the tests, from libc
 * alone, so that it can be cross-compiled and emulated. */
#include <stdio.h>
#include <stdlib.h>

#include "spank_prebench/calibration/kernel.h"

enum { ELEMENTS = 5 * TRIAD_STEP, PLACES = 20 };

static bool works(const struct kernel *kernel)
{
    static _Alignas(CACHE_LINE) double a[ELEMENTS + TRIAD_STEP];
    static _Alignas(CACHE_LINE) double b[ELEMENTS + TRIAD_STEP];
    static _Alignas(CACHE_LINE) double c[ELEMENTS + TRIAD_STEP];
    bool good = kernel->multiply_add(0) && kernel->multiply_add(1) && kernel->multiply_add(12345);

    triad_fill(a, b, c, 0, ELEMENTS + TRIAD_STEP);
    good &= !triad_is_right(a, 3, ELEMENTS) && cache_evict(b, sizeof(b), CACHE_LINE);
    kernel->triad(a, b, c, 3, ELEMENTS);
    good &= triad_is_right(a, 3, ELEMENTS) && a[13] == 13 * 3 + 5 && a[ELEMENTS] == -1;
    a[ELEMENTS - 1]++;
    good &= !triad_is_right(a, 3, ELEMENTS);
    chase_link(a, PLACES, CACHE_LINE);
    return good && chase_follow(a, PLACES) && !chase_follow(a, PLACES - 1) && !chase_follow(a, PLACES + 1);
}

int main(void)
{
    printf("chosen %s\n", kernel_choose(NULL)->isa);
    for (const struct kernel *const *kernel = kernels; *kernel; kernel++)
        printf("%s %s\n", (*kernel)->isa,
               !(*kernel)->usable() ? "unusable"
               : works(*kernel)     ? "right"
                                    : "WRONG");
    return EXIT_SUCCESS;
}
