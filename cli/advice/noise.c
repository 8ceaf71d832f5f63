/* Whether two candidates differ by more than repeats of one do. */
#include <math.h>

#include "cli/advice/candidate.h"
#include "common/base/quantile.h"

/* With this much of their own, two candidates need no others' scatter, which may be unlike theirs. */
enum { OWN_DEGREES_OF_FREEDOM = 8, PAIRS_MAX = REPEATS_MAX * (REPEATS_MAX - 1) / 2 };
/* Times that agree to the last digit were rounded, and do not show that there is no noise. */
static const double min_spread = 0.002;
/* For normal noise, the median difference between two runs is so many standard deviations; and 95% of the
 * differences are within so many. */
static const double median_difference = 0.954;
static const double wide_difference = 2.77;
/* The median of three runs or more scatters about this much more than their mean. */
static const double median_penalty = 1.2;

static size_t count_repeats(const struct candidate *candidate)
{
    return candidate->runs < REPEATS_MAX ? (size_t)candidate->runs : REPEATS_MAX;
}

struct noise noise_of(const struct candidate *candidates, size_t count)
{
    AUTO_FREE double *differences = calloc(count + 1, PAIRS_MAX * sizeof(*differences));
    struct noise noise = {.spread = NAN};
    size_t pairs = 0;

    for (const struct candidate *c = candidates; differences && c < candidates + count; c++)
        for (size_t i = 1; i < count_repeats(c); i++) {
            noise.degrees_of_freedom++;
            for (size_t j = 0; j < i; j++)
                differences[pairs++] = fabs(log(c->newest_s[i] / c->newest_s[j]));
        }
    if (pairs)
        noise.spread = quantile(differences, pairs, 0.5) / median_difference;
    return noise;
}

/* Two-sided. Past the table, the series is right to 0.2%. */
static double student_90(int64_t degrees_of_freedom)
{
    static const double table[] = {6.314, 2.920, 2.353, 2.132, 2.015};
    double n = (double)degrees_of_freedom;

    if (degrees_of_freedom > 0 && degrees_of_freedom <= (int64_t)COUNT_OF(table))
        return table[degrees_of_freedom - 1];
    return 1.645 + 1.524 / n + 1.6 / (n * n);
}

/* Of its median, in units of one run's. */
static double variance_of(const struct candidate *candidate)
{
    return (candidate->runs > 2 ? median_penalty * median_penalty : 1) / (double)candidate->runs;
}

/* The assumed noise counts as one more repeat. */
struct interval noise_interval(const struct noise *noise, const struct candidate *a,
                               const struct candidate *b, double ratio)
{
    struct noise own = noise_of((struct candidate[]){*a, *b}, 2);
    double factor = NOISE_ASSUMED;

    if (own.degrees_of_freedom >= OWN_DEGREES_OF_FREEDOM)
        noise = &own;
    if (noise->degrees_of_freedom) {
        double n = (double)noise->degrees_of_freedom;
        double spread = exp(
            (log(log(NOISE_ASSUMED) / wide_difference) + n * log(fmax(noise->spread, min_spread))) / (n + 1));

        factor =
            exp(student_90(noise->degrees_of_freedom + 1) * spread * sqrt(variance_of(a) + variance_of(b)));
    }
    return (struct interval){ratio / factor, ratio * factor};
}

bool noise_explains(const struct noise *noise, const struct candidate *a, const struct candidate *b,
                    double ratio)
{
    struct interval interval = noise_interval(noise, a, b, ratio);

    return interval.low < 1 && interval.high > 1;
}
