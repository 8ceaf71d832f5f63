/* A baseline's pace and length, and the findings `slow` and `overrun` that rest on them. */
#include "tests/unit/support.h"

#include "watchdogd/job/conclusion.h"
#include "watchdogd/verdict/time_limit.h"

static struct observation seen;
static struct samples samples;
static struct baseline baseline;
static struct settings settings;
static struct verdict verdict;
static struct record current, good;

static void begin_run(void)
{
    observation_init(&seen);
    seen.has_output = true;
    seen.progress.bytes = 1000;
    TEXT_SET(seen.progress.position.counter, "step");
    TEXT_SET(seen.progress.curve.unit, CURVE_UNIT_LEARNED);
    seen.progress.position.step = 0;
}

static int reset(void **state)
{
    memset(&samples, 0, sizeof(samples));
    settings_init(&settings);
    TEXT_SET(settings.workload, "w");
    record_init(&current);
    record_init(&good);
    begin_run();
    return 0;
}

static void make_steps(int steps, double step_s)
{
    struct progress *progress = &seen.progress;

    for (int i = 0; i < steps; i++) {
        progress_mark(progress, progress->last_s + step_s);
        curve_advance(&progress->curve, 1, progress->last_s);
    }
    progress->position.step += steps;
    progress->position.pace_s = step_s;
}

static void end_run(void)
{
    good.total_s = seen.progress.last_s;
    record_set_exit(&good, 0);
    record_conclude(&good, &seen, settings.poll_s);
    begin_run();
}

static void learn(void)
{
    samples_offer(&samples, &good, &current);
    baseline_compute(&samples, &baseline);
}

/* Each makes 100 steps in 10,000 s. */
static void learn_good_runs(int count)
{
    make_steps(100, 100);
    end_run();
    while (count--)
        learn();
}

static enum level level_after(enum kind kind, double silence_s)
{
    verdict_judge(
        &(struct verdict_input){&seen, &baseline, &settings, seen.progress.last_s + silence_s, false},
        &verdict);
    return verdict.of[kind].level;
}

static enum level level_of(enum kind kind)
{
    return level_after(kind, 0);
}

static void a_slow_run_is_stopped_once_a_rerun_would_clearly_end_sooner(void **state)
{
    learn_good_runs(1);
    make_steps(30, 100);
    make_steps(4, 800);
    assert_int_equal(level_of(KIND_SLOW), LEVEL_NONE);
    make_steps(1, 800);
    assert_int_equal(level_of(KIND_SLOW), LEVEL_WARN);
    assert_contains(verdict.of[KIND_SLOW].reason,
                    "a step usually takes 100s and now takes 13m20s (8.0x), so it "
                    "would end in 14h27m, and a rerun would end in 2h47m");
    make_steps(3, 800);
    assert_int_equal(level_of(KIND_SLOW), LEVEL_ACT);
    /* It recovers. */
    make_steps(10, 100);
    assert_int_equal(level_of(KIND_SLOW), LEVEL_NONE);
}

static void one_good_run_is_weaker_evidence_than_three(void **state)
{
    learn_good_runs(1);
    make_steps(34, 270);
    assert_int_equal(level_of(KIND_SLOW), LEVEL_WARN);
    learn();
    learn();
    assert_int_equal(level_of(KIND_SLOW), LEVEL_ACT);
}

static void one_pause_is_not_slowness(void **state)
{
    learn_good_runs(3);
    make_steps(30, 100);
    make_steps(1, 18000);
    for (int step = 31; step < 100; step++) {
        assert_int_equal(level_of(KIND_SLOW), LEVEL_NONE);
        assert_int_equal(level_of(KIND_OVERRUN), LEVEL_WARN);
        make_steps(1, 100);
    }
}

static void two_pauses_with_healthy_steps_between_them_are_not_slowness(void **state)
{
    learn_good_runs(3);
    make_steps(10, 100);
    make_steps(1, 4000);
    make_steps(8, 100);
    assert_int_equal(level_after(KIND_SLOW, 4000), LEVEL_NONE);
    make_steps(1, 4000);
    assert_int_equal(level_of(KIND_SLOW), LEVEL_NONE);
}

static void after_a_far_too_slow_step_the_next_counts_once_it_is_late(void **state)
{
    make_steps(10, 1000);
    end_run();
    learn();
    make_steps(3, 1000);
    assert_int_equal(level_after(KIND_SLOW, 1e6), LEVEL_NONE);
    make_steps(1, 8000);
    assert_int_equal(level_after(KIND_SLOW, 2500), LEVEL_NONE);
    assert_int_equal(level_after(KIND_SLOW, 3500), LEVEL_ACT);
}

static void steps_are_compared_at_the_same_place(void **state)
{
    for (int run = 0; run < 2; run++) {
        make_steps(10, 1000);
        if (run)
            break;
        make_steps(990, 10);
        end_run();
        learn();
    }
    assert_int_equal(level_of(KIND_SLOW), LEVEL_NONE);
    assert_near(verdict.end_s, 19900);
}

static void only_the_same_counter_of_the_same_work_lets_slow_act(void **state)
{
    learn_good_runs(1);
    make_steps(20, 800);
    assert_int_equal(level_of(KIND_SLOW), LEVEL_ACT);
    settings.workload[0] = '\0';
    assert_int_equal(level_of(KIND_SLOW), LEVEL_WARN);
    TEXT_SET(settings.workload, "w");
    TEXT_SET(seen.progress.curve.unit, CURVE_UNIT_LINES);
    assert_int_equal(level_of(KIND_SLOW), LEVEL_NONE);
    TEXT_SET(baseline.curve.unit, CURVE_UNIT_LINES);
    assert_int_equal(level_of(KIND_SLOW), LEVEL_WARN);
}

static void a_slower_node_is_allowed_for(void **state)
{
    good.calibration.core_gflops = 40;
    current.calibration.core_gflops = 20;
    learn_good_runs(3);
    make_steps(60, 220);
    assert_int_equal(level_of(KIND_SLOW), LEVEL_NONE);
    begin_run();
    make_steps(20, 800);
    assert_int_equal(level_of(KIND_SLOW), LEVEL_ACT);
}

static void a_run_that_ends_sooner_than_a_rerun_is_left(void **state)
{
    learn_good_runs(1);
    make_steps(90, 230);
    assert_int_equal(level_of(KIND_OVERRUN), LEVEL_WARN);
    assert_near(verdict.end_s, 23000);
    assert_true(verdict.earliest_s < 23000 && verdict.latest_s > 23000);
    /* Unless it stops stepping, or goes far past the end of its good runs. */
    assert_int_equal(level_after(KIND_OVERRUN, 1500), LEVEL_ACT);
    make_steps(20, 230);
    assert_int_equal(level_of(KIND_OVERRUN), LEVEL_WARN);
    make_steps(20, 230);
    assert_int_equal(level_of(KIND_OVERRUN), LEVEL_ACT);
}

static void a_larger_total_changes_the_expected_time(void **state)
{
    learn_good_runs(1);
    seen.progress.position.total = 1000;
    make_steps(900, 100);
    assert_int_equal(level_of(KIND_OVERRUN), LEVEL_NONE);
    assert_near(verdict.expected_s, 100000);
    assert_int_equal(level_after(KIND_OVERRUN, 110000), LEVEL_ACT);
    assert_contains(verdict.of[KIND_OVERRUN].reason, "that its 1000 steps take at the usual pace");
}

static void a_run_on_its_way_to_a_total_that_its_good_run_left_early_is_not_stopped(void **state)
{
    seen.progress.position.total = 1000;
    learn_good_runs(1);
    seen.progress.position.total = 1000;
    make_steps(300, 100);
    assert_int_equal(level_of(KIND_OVERRUN), LEVEL_WARN);
    assert_near(verdict.expected_s, 10000);
}

static void dynamics_with_an_unseen_total_is_left_while_it_keeps_its_pace(void **state)
{
    TEXT_SET(seen.progress.position.counter, "md_step");
    learn_good_runs(1);
    TEXT_SET(seen.progress.position.counter, "md_step");
    make_steps(1000, 100);
    assert_int_equal(level_of(KIND_OVERRUN), LEVEL_WARN);
    assert_int_equal(level_after(KIND_OVERRUN, 10000), LEVEL_ACT);
}

static void a_run_that_gets_better_at_its_pace_is_left_up_to_a_cap(void **state)
{
    learn_good_runs(1);
    make_steps(450, 100);
    assert_int_equal(level_of(KIND_OVERRUN), LEVEL_ACT);
    seen.progress.better_s = 10000;
    assert_int_equal(level_of(KIND_OVERRUN), LEVEL_ACT);
    seen.progress.better_s = 44000;
    assert_int_equal(level_of(KIND_OVERRUN), LEVEL_WARN);
    assert_near(verdict.of[KIND_OVERRUN].act_s, 50000);
    learn();
    learn();
    assert_int_equal(level_of(KIND_OVERRUN), LEVEL_ACT);
}

static void the_users_own_limit_holds_for_a_run_that_gets_better(void **state)
{
    assert_int_equal(settings_apply(&settings, SETTING_EXPECT, "10000s", ORIGIN_USER, NULL), 0);
    learn_good_runs(1);
    make_steps(200, 100);
    seen.progress.better_s = 20000;
    assert_int_equal(level_of(KIND_OVERRUN), LEVEL_ACT);
}

static void a_run_that_has_made_its_steps_gets_time_to_write_its_results(void **state)
{
    make_steps(10, 30);
    end_run();
    learn();
    make_steps(10, 30);
    assert_int_equal(level_after(KIND_OVERRUN, 1799), LEVEL_WARN);
    assert_int_equal(level_after(KIND_OVERRUN, 1800), LEVEL_ACT);
}

static void a_partial_run_gives_a_pace_and_no_length(void **state)
{
    static const struct {
        struct work work;
        int64_t restart, runs;
    } cases[] = {
        {{.resumed = true}, 0, 0}, {{.first_step = 90}, 0, 0}, {{.to_be_continued = true}, 0, 0},
        {{.afresh = false}, 1, 0}, {{.afresh = true}, 1, 1},   {{.afresh = false}, 0, 1},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        reset(state);
        good.restart = cases[i].restart;
        seen.progress.work = cases[i].work;
        seen.progress.outcome = cases[i].work.to_be_continued ? OUTCOME_UNFINISHED : OUTCOME_UNKNOWN;
        learn_good_runs(1);
        assert_int_equal(baseline.runs, cases[i].runs);
        assert_int_equal(baseline.pace_runs, 1);
        make_steps(1000, 100);
        assert_int_equal(level_of(KIND_OVERRUN), cases[i].runs ? LEVEL_ACT : LEVEL_NONE);
        begin_run();
        seen.progress.position.total = 200;
        make_steps(20, 800);
        assert_int_equal(level_of(KIND_SLOW), LEVEL_ACT);
    }
}

static void runs_that_always_count_from_the_same_step_give_a_length(void **state)
{
    current.first_step = seen.progress.work.first_step = 1000;
    learn_good_runs(1);
    assert_int_equal(baseline.runs, 1);
}

static void another_task_is_another_baseline(void **state)
{
    TEXT_SET(current.configuration.task, "optimisation");
    TEXT_SET(seen.progress.position.app, "nwchem");
    learn_good_runs(1);
    TEXT_SET(good.configuration.task, "frequencies");
    learn();
    assert_int_equal(baseline.runs, 0);
    TEXT_SET(good.configuration.task, "optimisation frequencies");
    learn();
    assert_int_equal(baseline.runs, 1);
}

static void what_an_old_record_lacks_stops_no_run_that_shows_its_work(void **state)
{
    learn_good_runs(0);
    good.start = START_UNKNOWN;
    good.restart = 1;
    learn();
    assert_int_equal(baseline.runs, 0);
    good.restart = 0;
    learn();
    make_steps(1000, 100);
    assert_int_equal(level_of(KIND_OVERRUN), LEVEL_ACT);
    seen.progress.better_s = 100;
    assert_int_equal(level_of(KIND_OVERRUN), LEVEL_WARN);
    assert_int_equal(level_after(KIND_OVERRUN, 601), LEVEL_ACT);
}

static struct notice late_for(double limit_s)
{
    struct verdict_input input = {&seen, &baseline, &settings, seen.progress.last_s, false};

    verdict_judge(&input, &verdict);
    return time_limit_notice(&input, &verdict, limit_s, limit_s);
}

static void the_time_limit_is_warned_of_once_the_pace_shows_it(void **state)
{
    baseline_init(&baseline);
    seen.progress.position.total = 1440;
    make_steps(10, 10);
    assert_string_equal(late_for(3600).kind, "");
    make_steps(10, 10);
    assert_contains(late_for(3600).reason, "needs about 4h in all, and its time limit is 1h");
    assert_contains(late_for(3600).advice, "--time=5:00:00");
    assert_string_equal(late_for(15000).kind, "");
    assert_string_equal(late_for(NAN).kind, "");
    /* A minimiser's total is only the most that it may take. */
    seen.progress.minimised_s = 100;
    assert_string_equal(late_for(3600).kind, "");
}

static void slow_first_steps_do_not_bring_the_time_limit_warning(void **state)
{
    baseline_init(&baseline);
    seen.progress.position.total = 300;
    for (int step = 0; step < 300; step++) {
        make_steps(1, step < 4 ? 40 : 10);
        assert_string_equal(late_for(3600).kind, "");
    }
}

static void a_run_with_no_steps_is_warned_of_its_time_limit_by_its_good_runs(void **state)
{
    learn_good_runs(3);
    seen.progress.last_s = 300;
    assert_contains(late_for(2500).reason, "going by its good runs");
    assert_string_equal(late_for(11000).kind, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_slow_run_is_stopped_once_a_rerun_would_clearly_end_sooner, reset),
        cmocka_unit_test_setup(one_good_run_is_weaker_evidence_than_three, reset),
        cmocka_unit_test_setup(one_pause_is_not_slowness, reset),
        cmocka_unit_test_setup(two_pauses_with_healthy_steps_between_them_are_not_slowness, reset),
        cmocka_unit_test_setup(after_a_far_too_slow_step_the_next_counts_once_it_is_late, reset),
        cmocka_unit_test_setup(steps_are_compared_at_the_same_place, reset),
        cmocka_unit_test_setup(only_the_same_counter_of_the_same_work_lets_slow_act, reset),
        cmocka_unit_test_setup(a_slower_node_is_allowed_for, reset),
        cmocka_unit_test_setup(a_run_that_ends_sooner_than_a_rerun_is_left, reset),
        cmocka_unit_test_setup(a_larger_total_changes_the_expected_time, reset),
        cmocka_unit_test_setup(a_run_on_its_way_to_a_total_that_its_good_run_left_early_is_not_stopped,
                               reset),
        cmocka_unit_test_setup(dynamics_with_an_unseen_total_is_left_while_it_keeps_its_pace, reset),
        cmocka_unit_test_setup(a_run_that_gets_better_at_its_pace_is_left_up_to_a_cap, reset),
        cmocka_unit_test_setup(the_users_own_limit_holds_for_a_run_that_gets_better, reset),
        cmocka_unit_test_setup(a_run_that_has_made_its_steps_gets_time_to_write_its_results, reset),
        cmocka_unit_test_setup(a_partial_run_gives_a_pace_and_no_length, reset),
        cmocka_unit_test_setup(runs_that_always_count_from_the_same_step_give_a_length, reset),
        cmocka_unit_test_setup(another_task_is_another_baseline, reset),
        cmocka_unit_test_setup(what_an_old_record_lacks_stops_no_run_that_shows_its_work, reset),
        cmocka_unit_test_setup(the_time_limit_is_warned_of_once_the_pace_shows_it, reset),
        cmocka_unit_test_setup(slow_first_steps_do_not_bring_the_time_limit_warning, reset),
        cmocka_unit_test_setup(a_run_with_no_steps_is_warned_of_its_time_limit_by_its_good_runs, reset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
