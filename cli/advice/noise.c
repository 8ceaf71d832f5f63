/* Whether two candidates differ by more than repeats of one do. */
#include <math.h>

#include "cli/advice/candidate.h"

/* With this much of their own, two candidates need no others' scatter, which may be unlike theirs. */
enum { OWN_DEGREES_OF_FREEDOM = 4 };
/* Times that agree to the last digit were rounded, and do not show that there is no noise. */
static const double min_spread = 0.002;

void noise_add(struct noise *noise, const struct candidate *candidate)
{
    if (candidate->runs < 2)
        return;
    noise->squares += candidate->squares;
    noise->degrees_of_freedom += candidate->runs - 1;
}

double noise_spread(const struct noise *noise)
{
    return noise->degrees_of_freedom ? sqrt(noise->squares / (double)noise->degrees_of_freedom) : NAN;
}

/* Two-sided. Past the table, the series is right to 0.2%. */
static double student_95(int64_t degrees_of_freedom)
{
    static const double table[] = {12.706, 4.303, 3.182, 2.776, 2.571};
    double n = (double)degrees_of_freedom;

    return degrees_of_freedom <= (int64_t)COUNT_OF(table) ? table[degrees_of_freedom - 1]
                                                          : 1.96 + 2.372 / n + 3.2 / (n * n);
}

bool noise_explains(const struct noise *noise, const struct candidate *a, const struct candidate *b,
                    double ratio)
{
    struct noise own = {0};

    noise_add(&own, a);
    noise_add(&own, b);
    if (own.degrees_of_freedom >= OWN_DEGREES_OF_FREEDOM)
        noise = &own;
    if (!noise->degrees_of_freedom)
        return fabs(log(ratio)) < log(NOISE_ASSUMED);
    return fabs(log(ratio)) < student_95(noise->degrees_of_freedom) * fmax(noise_spread(noise), min_spread) *
                                  sqrt(1 / (double)a->runs + 1 / (double)b->runs);
}
