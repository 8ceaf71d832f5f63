/* When a silent job is surveyed, and what becomes of it. The job has the shipped policy, and no clock but
 * ours. */
#include "tests/unit/support.h"
#include "watchdogd/job/drive.h"
#include "watchdogd/verdict/survey_merge.h"

enum behaviour { WORKS, DEADLOCKS, SLEEPS, WAITS_OUTSIDE, UNSEEN, SILENT };

static struct run {
    struct job_model job;
    double now_s, tick_s;
    double progress_until_s;
    double step_every_s;
    enum behaviour node[2];
    int64_t crash;
    const char *unproven;
    struct observation seen;
    enum reach reach;
    double since_s[2];
    int surveys, steps;
    size_t events;
    struct event event[8];
} run;

static void carry_out(void *context, const struct job_effect *effect, struct job_input *answer)
{
    double latest_s = floor(fmin(run.now_s, run.progress_until_s) / run.step_every_s) * run.step_every_s;

    if (effect->type == EFFECT_POLL) {
        /* A follower dates progress by the poll that finds it. */
        if (latest_s > run.seen.progress.last_s) {
            run.seen.progress.last_s = run.now_s;
            run.seen.progress.gaps++;
        }
        run.seen.activity = (struct activity){.busy_s = run.now_s, .side_write_s = NAN};
        answer->observation = &run.seen;
    } else if (effect->type == EFFECT_SURVEY) {
        run.surveys += run.reach == REACH_NONE;
        run.steps += effect->reach == REACH_ALL;
        run.since_s[0] = run.reach == REACH_NONE ? run.now_s : run.since_s[0];
        run.since_s[1] = run.now_s + 1;
        run.reach = effect->reach;
    } else if (effect->type == EFFECT_EVENT) {
        assert_true(run.events < COUNT_OF(run.event));
        run.event[run.events++] = effect->event;
    }
}

static void feed(struct job_input input)
{
    input.now_s = input.unix_s = run.now_s;
    job_drive(&run.job, &input, carry_out, NULL);
}

static struct node_survey survey_node(size_t index)
{
    enum behaviour does = run.node[index];
    double age_s = run.now_s - run.since_s[index];
    struct node_survey node = {.received_s = run.now_s, .age_s = age_s, .work_age_s = NAN, .steps = 1};
    struct thread_group group = {DOING_RANK, "MPI_Recv", "at solver.c:12", .rank = (int64_t)index,
                                 .count = 1};

    TEXT_FORMAT(node.node, "n%zu", index + 1);
    if (does == SILENT || age_s < 0 || (index && run.reach != REACH_ALL))
        node.received_s = NAN;
    node.works = does == WORKS;
    node.work_age_s = does == WORKS || does == UNSEEN ? 0 : NAN;
    node.awaits = node.awaits_rank = does == DEADLOCKS;
    node.closed_s = does == DEADLOCKS ? age_s : 0;
    node.crash.status = index ? run.crash : 0;
    TEXT_SET(node.outside, does == WAITS_OUTSIDE ? "a debugger is attached" : "");
    TEXT_SET(node.unknown, does == UNSEEN ? "its GPU cannot be asked" : "");
    TEXT_SET(node.unproven, run.unproven ? run.unproven : "");
    group.doing = does == DEADLOCKS ? DOING_RANK : does == WORKS ? DOING_COMPUTES : DOING_SLEEP;
    thread_groups_add(&node.groups, &group);
    return node;
}

static void run_until(double end_s)
{
    while (run.now_s < end_s && !run.job.stopped) {
        double age_s = run.now_s - run.since_s[0];

        if (run.reach && (age_s == 1 || fmod(age_s, 5) == 0)) {
            struct node_survey nodes[] = {survey_node(0), survey_node(1)};
            struct survey merged;

            survey_merge(nodes, 2, 2, 0, &merged);
            feed((struct job_input){.type = INPUT_SURVEYED, .survey = &merged});
        }
        bool was_calm = job_is_calm(&run.job);

        if (run.now_s >= run.tick_s)
            feed((struct job_input){.type = INPUT_TICK});
        if (run.now_s >= run.tick_s || was_calm != job_is_calm(&run.job))
            run.tick_s = run.now_s + job_tick_s(&run.job, run.now_s);
        run.now_s++;
    }
}

static void start(double progress_until_s, enum behaviour first, enum behaviour second)
{
    struct settings settings;

    run = (struct run){.progress_until_s = progress_until_s, .step_every_s = 1, .node = {first, second}};
    settings_init(&settings);
    assert_int_equal(settings_apply(&settings, SETTING_ACTION, "cancel", ORIGIN_USER, NULL), 0);
    job_model_init(&run.job, OUTSIDE_SLURM, &settings, 0, 0);
    run.job.can_survey = true;
    run.job.record.configuration.nodes = 2;
    observation_init(&run.seen);
    run.seen.has_output = true;
    feed((struct job_input){.type = INPUT_STARTED});
}

static void a_deadlock_is_told_within_150_seconds_whenever_it_begins(void **state)
{
    for (int began_s = 0; began_s < 400; began_s += 3) {
        start(began_s, DEADLOCKS, DEADLOCKS);
        run_until(began_s + 150);
        assert_int_equal(run.events, 1);
        assert_contains(run.event[0].reason, "it is deadlocked");
        assert_string_equal(run.event[0].diagnosis, "2 ranks wait in MPI_Recv at solver.c:12");
        run_until(began_s + 60 + 120 + 300);
        assert_false(run.job.stopped && run.event[1].time < began_s + 120 + 300);
        run_until(began_s + 600);
        assert_true(run.job.stopped);
        assert_int_equal(run.events, 2);
        assert_contains(run.event[1].reason, "deadlock_limit");
        assert_int_equal(run.steps, 1);
        assert_int_equal(run.reach, REACH_NONE);
    }
}

static void a_deadlock_needs_no_output(void **state)
{
    start(0, DEADLOCKS, DEADLOCKS);
    run.seen.has_output = false;
    run_until(600);
    assert_true(run.job.stopped);
}

static void a_job_that_makes_progress_is_never_surveyed(void **state)
{
    start(INFINITY, DEADLOCKS, DEADLOCKS);
    run.step_every_s = 45;
    run_until(20000);
    assert_int_equal(run.surveys, 0);
}

static void a_silent_job_is_stopped_only_if_every_node_is_seen_to_wait_for_nothing_outside(void **state)
{
    static const struct {
        enum behaviour first, second;
        bool stopped;
        int steps;
        const char *reason;
    } rows[] = {
        {SLEEPS, SLEEPS, true, 1, "it is idle"},
        {DEADLOCKS, SLEEPS, true, 1, "it is idle"},
        {WORKS, DEADLOCKS, false, 0, "it is busy"},
        {DEADLOCKS, WORKS, false, 1, "it is busy"},
        {WAITS_OUTSIDE, SLEEPS, false, 0, "on node n1, a debugger is attached"},
        {DEADLOCKS, WAITS_OUTSIDE, false, 1, "on node n2, a debugger is attached"},
        {DEADLOCKS, UNSEEN, false, 1, "on node n2, its GPU cannot be asked"},
        {DEADLOCKS, SILENT, false, 1, "node n2 has not answered"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        start(300, rows[i].first, rows[i].second);
        run_until(20000);
        assert_int_equal(run.job.stopped, rows[i].stopped);
        assert_int_equal(run.events, 1 + rows[i].stopped);
        assert_int_equal(run.steps, rows[i].steps);
        assert_contains(run.event[0].reason, rows[i].reason);
        assert_int_equal(strstr(run.event[0].advice, "buffered") != NULL,
                         rows[i].first == WORKS || rows[i].second == WORKS);
    }
}

static void why_no_deadlock_can_be_proven_is_remembered_until_the_job_makes_progress(void **state)
{
    for (int progresses = 0; progresses <= 1; progresses++) {
        start(300, WORKS, WORKS);
        run.unproven = "its debug registers are in use";
        run_until(500);
        run.unproven = NULL;
        run.progress_until_s = progresses ? 1000 : 300;
        run_until(20000);
        assert_int_equal(run.events, 1);
        assert_int_equal(strstr(run.event[0].reason, "debug registers") == NULL, progresses);
    }
}

static void a_job_that_computes_is_looked_at_ever_less_often(void **state)
{
    start(300, WORKS, WORKS);
    run_until(300 + 3600);
    assert_in_range(run.surveys, 30, 65);
}

static void a_job_with_long_serial_phases_gets_few_steps(void **state)
{
    start(INFINITY, DEADLOCKS, WORKS);
    run.step_every_s = 300;
    run_until(100000);
    assert_in_range(run.steps, 1, 2);
    assert_false(run.job.stopped);
}

static void work_or_progress_calls_a_deadlock_off(void **state)
{
    for (int progresses = 0; progresses < 2; progresses++) {
        start(300, DEADLOCKS, DEADLOCKS);
        run_until(700);
        assert_int_equal(run.job.record.verdict.level, LEVEL_ACT);
        if (progresses)
            run.progress_until_s = INFINITY;
        else
            run.node[1] = WORKS;
        run_until(5000);
        assert_false(run.job.stopped);
    }
}

static void a_node_that_falls_silent_holds_the_action_and_brings_no_second_warning(void **state)
{
    start(300, DEADLOCKS, DEADLOCKS);
    run_until(700);
    run.node[1] = SILENT;
    run_until(5000);
    assert_false(run.job.stopped);
    run.node[1] = DEADLOCKS;
    run_until(5400);
    assert_true(run.job.stopped);
    assert_int_equal(run.events, 2);
}

static void a_crash_is_a_finding_only_while_the_others_do_nothing(void **state)
{
    for (int works = 0; works < 2; works++) {
        start(0, SLEEPS, works ? WORKS : SLEEPS);
        run.crash = 11;
        run_until(1200);
        assert_int_equal(run.job.stopped, !works);
        assert_true(works || text_equal(run.event[0].kind, "diverged"));
        assert_true(works || strstr(run.event[0].reason, "on n2 has failed with status 139"));
    }
}

static void a_limit_that_was_set_is_not_cut_to_min_limit(void **state)
{
    struct settings settings;

    settings_init(&settings);
    assert_near(settings_deadlock_limit_s(&settings), 120);
    assert_int_equal(settings_apply(&settings, SETTING_MIN_LIMIT, "30s", ORIGIN_POLICY, NULL), 0);
    assert_near(settings_deadlock_limit_s(&settings), 30);
    assert_int_equal(settings_apply(&settings, SETTING_DEADLOCK_LIMIT, "1h", ORIGIN_POLICY, NULL), 0);
    assert_near(settings_deadlock_limit_s(&settings), 3600);
    assert_int_equal(settings_apply(&settings, SETTING_DEADLOCK_LIMIT, "0", ORIGIN_POLICY, NULL), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deadlock_is_told_within_150_seconds_whenever_it_begins),
        cmocka_unit_test(a_deadlock_needs_no_output),
        cmocka_unit_test(a_job_that_makes_progress_is_never_surveyed),
        cmocka_unit_test(a_silent_job_is_stopped_only_if_every_node_is_seen_to_wait_for_nothing_outside),
        cmocka_unit_test(why_no_deadlock_can_be_proven_is_remembered_until_the_job_makes_progress),
        cmocka_unit_test(a_job_that_computes_is_looked_at_ever_less_often),
        cmocka_unit_test(a_job_with_long_serial_phases_gets_few_steps),
        cmocka_unit_test(work_or_progress_calls_a_deadlock_off),
        cmocka_unit_test(a_node_that_falls_silent_holds_the_action_and_brings_no_second_warning),
        cmocka_unit_test(a_crash_is_a_finding_only_while_the_others_do_nothing),
        cmocka_unit_test(a_limit_that_was_set_is_not_cut_to_min_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
