/* The body of a kernel; kernels.c includes it once for each instruction set, having defined:
 *   ISA, NAMED(name), TARGET  its name, names for this instance, and the attributes of its functions
 *   USABLE                  whether this CPU can run it
 *   VECTOR, LANES           the type, and the doubles in it
 *   CHAINS(each)            enough independent sums to fill the pipelines, and few enough for the registers
 *   LOAD, STREAM, FENCE     an aligned load, a store of two vectors past the cache, and their fence
 *   MULTIPLY_ADD(a, b, c)   a * b + c
 *   FUSED                   1 if that is one instruction */

/* A fused step adds a product to the sum, which is the only form that NEON has. The compiler would lift that
 * product out of an unfused loop, so there the sum itself is multiplied. Either way every value is exact. */
#if FUSED
#define STEP(sum, factor) MULTIPLY_ADD(factor, term, sum)
#define GAIN 2.5
#else
#define STEP(sum, factor) MULTIPLY_ADD(sum, factor, term)
#define GAIN 1.5
#endif

#define DECLARE(n) VECTOR sum##n = LOAD(ramp) + unit * (n);
#define DOUBLE(n) sum##n = STEP(sum##n, two);
#define HALVE(n) sum##n = STEP(sum##n, half);
#define KEEP(n) sums[n] = sum##n;
#define TALLY(n) NAMED(chain##n),

enum { CHAINS(TALLY) NAMED(chains) };

static bool NAMED(usable)(void)
{
    return USABLE;
}

TARGET static bool NAMED(multiply_add)(int64_t rounds)
{
    const double unit = opaque_one;
    const VECTOR term = LOAD(ramp) * unit;
    const VECTOR two = LOAD(ones) * (2 * unit);
    const VECTOR half = LOAD(ones) * (unit / 2);
    VECTOR sums[NAMED(chains)];
    double lanes[NAMED(chains)][LANES];
    bool right = true;

    CHAINS(DECLARE)
    for (int64_t left = rounds; left > 0; left--) {
        CHAINS(DOUBLE)
        CHAINS(HALVE)
    }
    CHAINS(KEEP)
    memcpy(lanes, sums, sizeof(lanes));
    for (int chain = 0; chain < NAMED(chains); chain++)
        for (int lane = 0; lane < LANES; lane++)
            right &= lanes[chain][lane] == chain + ramp[lane] * (1 + GAIN * (double)rounds);
    return right;
}

TARGET static void NAMED(triad)(double *a, const double *b, const double *c, double scale, size_t count)
{
    const VECTOR factor = LOAD(ones) * scale;
    const size_t lanes = LANES;

    for (size_t i = 0; i < count; i += 4 * lanes) {
        VECTOR first = MULTIPLY_ADD(LOAD(b + i), factor, LOAD(c + i));
        VECTOR second = MULTIPLY_ADD(LOAD(b + i + lanes), factor, LOAD(c + i + lanes));
        VECTOR third = MULTIPLY_ADD(LOAD(b + i + 2 * lanes), factor, LOAD(c + i + 2 * lanes));
        VECTOR fourth = MULTIPLY_ADD(LOAD(b + i + 3 * lanes), factor, LOAD(c + i + 3 * lanes));

        STREAM(a + i, first, second);
        STREAM(a + i + 2 * lanes, third, fourth);
    }
    FENCE();
}

static const struct kernel NAMED(kernel) = {ISA, NAMED(usable), 4 * LANES *NAMED(chains), NAMED(multiply_add),
                                            NAMED(triad)};

#undef STEP
#undef GAIN
#undef ISA
#undef USABLE
#undef NAMED
#undef TARGET
#undef VECTOR
#undef LANES
#undef CHAINS
#undef LOAD
#undef STREAM
#undef FENCE
#undef MULTIPLY_ADD
#undef FUSED
