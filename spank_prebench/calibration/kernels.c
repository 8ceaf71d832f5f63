#include <string.h>

#include "spank_prebench/calibration/kernel.h"

/* clang-format off */
#define TWELVE(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(9) each(10) each(11)
#define TWENTY(each) TWELVE(each) each(12) each(13) each(14) each(15) each(16) each(17) each(18) each(19)
/* clang-format on */

/* The compiler must not know the operands, or it would work out the sums itself. */
static volatile double opaque_one = 1;
static const _Alignas(CACHE_LINE) double ramp[] = {1, 2, 3, 4, 5, 6, 7, 8};
static const _Alignas(CACHE_LINE) double ones[] = {1, 1, 1, 1, 1, 1, 1, 1};

#if defined(__x86_64__)
#include <immintrin.h>

#define ISA "avx512"
#define USABLE __builtin_cpu_supports("avx512f")
#define NAMED(name) avx512_##name
#define TARGET UNCHECKED __attribute__((target("avx512f")))
#define VECTOR __m512d
#define LANES 8
#define CHAINS TWENTY
#define LOAD _mm512_load_pd
#define STREAM(to, x, y) (_mm512_stream_pd(to, x), _mm512_stream_pd((to) + LANES, y))
#define FENCE() _mm_sfence()
#define MULTIPLY_ADD(a, b, c) _mm512_fmadd_pd(a, b, c)
#define FUSED 1
#include "spank_prebench/calibration/kernel_loops.h"

#define ISA "avx2"
#define USABLE (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define NAMED(name) avx2_##name
#define TARGET UNCHECKED __attribute__((target("avx2,fma")))
#define VECTOR __m256d
#define LANES 4
#define CHAINS TWELVE
#define LOAD _mm256_load_pd
#define STREAM(to, x, y) (_mm256_stream_pd(to, x), _mm256_stream_pd((to) + LANES, y))
#define FENCE() _mm_sfence()
#define MULTIPLY_ADD(a, b, c) _mm256_fmadd_pd(a, b, c)
#define FUSED 1
#include "spank_prebench/calibration/kernel_loops.h"

#define ISA "sse2"
#define USABLE true
#define NAMED(name) sse2_##name
#define TARGET UNCHECKED __attribute__((target("sse2")))
#define VECTOR __m128d
#define LANES 2
#define CHAINS TWELVE
#define LOAD _mm_load_pd
#define STREAM(to, x, y) (_mm_stream_pd(to, x), _mm_stream_pd((to) + LANES, y))
#define FENCE() _mm_sfence()
#define MULTIPLY_ADD(a, b, c) _mm_add_pd(_mm_mul_pd(a, b), c)
#define FUSED 0
#include "spank_prebench/calibration/kernel_loops.h"

#elif defined(__aarch64__)
#include <arm_neon.h>

#define ISA "neon"
#define USABLE true
#define NAMED(name) neon_##name
#define TARGET UNCHECKED
#define VECTOR float64x2_t
#define LANES 2
#define CHAINS TWENTY
#define LOAD vld1q_f64
#define STREAM(to, x, y) __asm__ volatile("stnp %q1, %q2, [%0]" : : "r"(to), "w"(x), "w"(y) : "memory")
#define FENCE() __asm__ volatile("dmb ish" : : : "memory")
#define MULTIPLY_ADD(a, b, c) vfmaq_f64(c, a, b)
#define FUSED 1
#include "spank_prebench/calibration/kernel_loops.h"
#endif

#define ISA "plain"
#define USABLE true
#define NAMED(name) plain_##name
#define TARGET UNCHECKED
#define VECTOR double
#define LANES 1
#define CHAINS TWELVE
#define LOAD(from) (*(from))
#define STREAM(to, x, y) ((to)[0] = (x), (to)[1] = (y))
#define FENCE() (void)0
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#define FUSED 0
#include "spank_prebench/calibration/kernel_loops.h"

const struct kernel *const kernels[] = {
#if defined(__x86_64__)
    &avx512_kernel, &avx2_kernel, &sse2_kernel,
#elif defined(__aarch64__)
    &neon_kernel,
#endif
    &plain_kernel, NULL};

const struct kernel *kernel_choose(const char *isa)
{
    for (const struct kernel *const *kernel = kernels; *kernel; kernel++)
        if ((!isa || !isa[0] || strcmp(isa, (*kernel)->isa) == 0) && (*kernel)->usable())
            return *kernel;
    return NULL;
}
