/* Where scaling stops, in seeded simulations. */
#include "tests/unit/support.h"

#include "cli/advice/advice.h"

enum { SWEEPS = 400, COUNTS = 4 };
static const double noise_spread = 0.15;
/* One run in ten takes from two to ten times as long. */
static const double outlier_share = 0.1;

static double noisy(double seconds, unsigned short seed[3])
{
    double normal = sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));

    return seconds * exp(noise_spread * normal) * (erand48(seed) < outlier_share ? 2 + 8 * erand48(seed) : 1);
}

/* Sweeps 1, 2, 4 and 8 nodes. Returns the share of the sweeps that say "stops scaling" at `from` to `to`
 * nodes. */
static double share_that_stops(const double times_s[COUNTS], int repeats, int64_t from, int64_t to)
{
    static struct record run;
    unsigned short seed[3] = {1, 2, (unsigned short)repeats};
    int stops = 0;

    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        CLEANUP(runs_free) struct runs runs = {0};
        CLEANUP(advice_free) struct advice advice = {0};

        for (int i = 0; i < COUNTS * repeats; i++) {
            record_init(&run);
            run.outcome = OUTCOME_FINISHED;
            run.configuration.nodes = 1 << i % COUNTS;
            run.total_s = noisy(times_s[i % COUNTS], seed);
            assert_int_equal(runs_add(&runs, &run), 0);
        }
        assert_int_equal(advice_make(&advice, &runs, &(struct question){0}, NULL), 0);
        assert_int_equal(advice.scaling_count, 1);
        stops += advice.scalings[0].enough->nodes >= from && advice.scalings[0].enough->nodes <= to;
    }
    return (double)stops / SWEEPS;
}

static void a_workload_that_still_gains_is_seldom_said_to_stop(void **state)
{
    static const double gains[] = {1.15, 1.4, 1.9};
    static const int repeats[] = {1, 2, 3, 5};

    for (size_t i = 0; i < COUNT_OF(gains); i++)
        for (size_t j = 0; j < COUNT_OF(repeats); j++) {
            double gain = gains[i];
            double share = share_that_stops(
                (double[]){1000, 1000 / gain, 1000 / pow(gain, 2), 1000 / pow(gain, 3)}, repeats[j], 1, 4);

            print_message("%.2fx for each doubling, %d repeats: wrong in %.1f%%\n", gain, repeats[j],
                          100 * share);
            assert_true(share < 0.05);
        }
}

static void a_real_limit_is_found(void **state)
{
    static const struct {
        int repeats;
        double share;
    } wanted[] = {{2, 0.4}, {3, 0.6}, {5, 0.8}};

    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        double share = share_that_stops((double[]){1000, 520, 700, 1000}, wanted[i].repeats, 2, 4);

        print_message("slower from 4 nodes on, %d repeats: found in %.1f%%, and at 2 nodes in %.1f%%\n",
                      wanted[i].repeats, 100 * share,
                      100 * share_that_stops((double[]){1000, 520, 700, 1000}, wanted[i].repeats, 2, 2));
        assert_true(share > wanted[i].share);
    }
}

static void an_interval_covers_the_true_ratio_nine_times_in_ten(void **state)
{
    unsigned short seed[3] = {4, 5, 6};
    int covered = 0;

    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        struct candidate pair[2] = {{.runs = 2}, {.runs = 2}};

        for (int i = 0; i < 4; i++)
            pair[i / 2].newest_s[i % 2] =
                exp(0.08 * sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed)));
        struct noise noise = noise_of(pair, 2);

        covered += noise_explains(&noise, pair, pair + 1,
                                  (pair[0].newest_s[0] + pair[0].newest_s[1]) /
                                      (pair[1].newest_s[0] + pair[1].newest_s[1]));
    }
    assert_in_range(covered, 0.85 * SWEEPS, 0.97 * SWEEPS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_workload_that_still_gains_is_seldom_said_to_stop),
        cmocka_unit_test(a_real_limit_is_found),
        cmocka_unit_test(an_interval_covers_the_true_ratio_nine_times_in_ten),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
