/* The checkpoint signal in a job's life, with no cluster and no clock. */
#include "tests/unit/job_world.h"

static struct world world;

static void start(const char *action, enum origin origin, double limit_s)
{
    world_launch(&world, action);
    assert_int_equal(settings_apply(&world.settings, SETTING_CHECKPOINT, "USR1@2m", origin, NULL), 0);
    world.limit_at_s = limit_s > 0 ? world.now_s + limit_s : 0;
    world_claim(&world);
}

static void run_to(enum phase phase)
{
    for (int steps = 0; world.job.phase != phase; steps++) {
        assert_true(steps < 2000);
        next(&world);
    }
}

/* Its step stays, as the plugin does while the daemon holds the connection. */
static void exit_well(void)
{
    assert_true(job_holds_end(&world.job));
    feed(&world,
         (struct job_input){.type = INPUT_ENDED, .exit = &(struct step_exit){0}, .sent_s = world.now_s});
}

static void the_step_is_held_until_slurm_has_the_command(void **state)
{
    start("requeue", ORIGIN_POLICY, 0);
    run_to(PHASE_AWAITING_CHECKPOINT);
    exit_well();
    run_to(PHASE_ACTING);
    assert_true(job_holds_end(&world.job));
    run_to(PHASE_VERIFYING);
    assert_false(job_holds_end(&world.job));
    world_finish(&world, 0);
    assert_string_equal(world.done, "signal requeuehold copy release");
    assert_int_equal(world.job.record.outcome, OUTCOME_STOPPED);
}

static void a_daemon_that_is_killed_at_any_point_sends_one_signal_and_one_command(void **state)
{
    for (int operations = 1; operations < 40; operations++) {
        start("cancel", ORIGIN_USER, 0);
        run_to(PHASE_RECHECKING);
        world.operations_left = operations;
        /* A new daemon that takes up a checkpoint does not read the gate again. */
        world.after_checkpoint = true;
        world_finish(&world, 3000);
        assert_true(world.signals <= 1);
        assert_int_equal(world.commands, 1);
    }
}

static void a_job_that_has_ended_before_the_command_is_no_good_run_and_its_user_is_told(void **state)
{
    static const enum phase phases[] = {PHASE_AWAITING_CHECKPOINT, PHASE_CHECKING_CHECKPOINT};

    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        start("requeue", ORIGIN_USER, 0);
        run_to(phases[i]);
        happen(&world, ENDS);
        world_finish(&world, 0);
        assert_string_equal(world.done, "signal");
        assert_false(record_is_good(&world.job.record));
        assert_contains(record_stopped_by(&world.job.record)->response,
                        "It will not run again unless you submit it");
    }
}

static void a_requeue_that_fails_after_the_checkpoint_is_reported(void **state)
{
    start("requeue", ORIGIN_USER, 0);
    run_to(PHASE_AWAITING_CHECKPOINT);
    exit_well();
    happen(&world, COMMANDS_FAIL);
    run_to(PHASE_VERIFYING);
    happen(&world, KILLED);
    world_finish(&world, 0);
    assert_string_equal(world.told, "overrun/warn overrun/signal");
}

static void the_signal_before_the_time_limit_follows_the_limit(void **state)
{
    static const struct {
        enum origin origin;
        double limit_s, raised_s, signal_s;
    } cases[] = {{ORIGIN_USER, 1000, 0, 880},
                 {ORIGIN_USER, 1000, 500, 1380},
                 {ORIGIN_USER, 100, 0, 50},
                 {ORIGIN_POLICY, 1000, 0, 0}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start("flag", cases[i].origin, cases[i].limit_s);
        world.settings.expect_s = 0;
        world.after_checkpoint = true;
        run_to(PHASE_WATCHING);
        world.limit_at_s += cases[i].raised_s;
        while (!world.signals && world.now_s < 3000)
            next(&world);
        assert_in_range(world.signals ? world.now_s - 100 : 0, cases[i].signal_s, cases[i].signal_s + 10);
        world_finish(&world, 3000);
        assert_int_equal(world.signals + world.commands, cases[i].signal_s > 0);
        assert_int_equal(world.job.record.to_be_continued || cases[i].signal_s == 0, true);
    }
    json_decref(world.saved);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_step_is_held_until_slurm_has_the_command),
        cmocka_unit_test(a_daemon_that_is_killed_at_any_point_sends_one_signal_and_one_command),
        cmocka_unit_test(a_job_that_has_ended_before_the_command_is_no_good_run_and_its_user_is_told),
        cmocka_unit_test(a_requeue_that_fails_after_the_checkpoint_is_reported),
        cmocka_unit_test(the_signal_before_the_time_limit_follows_the_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
