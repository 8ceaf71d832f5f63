#include "tests/unit/support.h"

#include "common/base/file.h"
#include "common/linux/cgroup.h"
#include "watchdogd/observe/activity.h"
#include "watchdogd/observe/tail.h"

static char heard[256];

static void on_bytes(void *context, const char *data, size_t length)
{
    TEXT_APPEND(heard, "%.*s", (int)length, data);
}

static void on_restart(void *context)
{
    TEXT_APPEND(heard, "<new>");
}

static void on_skip(void *context, int64_t bytes)
{
    TEXT_APPEND(heard, "<skip>");
}

static const char *news(struct tail *tail)
{
    heard[0] = '\0';
    tail_read(tail, 20, &(struct tail_sink){on_bytes, on_restart, on_skip, NULL});
    return heard;
}

static void a_file_is_followed_through_truncation_and_replacement(void **state)
{
    struct tail tail = {.path = "log"};

    assert_string_equal(news(&tail), "");
    write_file("log", "one\n");
    assert_string_equal(news(&tail), "one\n");
    append_file("log", "two\n");
    assert_string_equal(news(&tail), "two\n");
    write_file("log", "a\n");
    assert_string_equal(news(&tail), "<new>a\n");
    write_file("log", "longer\n");
    assert_string_equal(news(&tail), "<new>longer\n");
    write_file("copy", "longer\nstill\n");
    assert_int_equal(rename("copy", "log"), 0);
    assert_string_equal(news(&tail), "still\n");
    append_file("log", "0123456789 and much more 0123456789");
    assert_string_equal(news(&tail), "0123456789<skip>0123456789");
    /* The end of a file that is rotated away is still read. */
    append_file("log", "last\n");
    assert_int_equal(rename("log", "log.1"), 0);
    write_file("log", "next\n");
    assert_string_equal(news(&tail), "last\n<new>next\n");
}

static void our_own_lines_and_old_content_are_not_output(void **state)
{
    struct tail tail = {.path = "log", .stale_before = 1e12};

    write_file("log", "from last week\n");
    assert_string_equal(news(&tail), "");
    append_file("log", "ha");
    assert_int_equal(tail_append(&tail, "ours"), 0);
    assert_int_equal(tail_append(&tail, "too"), 0);
    append_file("log", "lf\n");
    assert_string_equal(news(&tail), "half\n");
    assert_string_equal(read_file("log"), "from last week\nha\nours\ntoo\nlf\n");
}

static void a_cgroup_is_found_in_each_layout(void **state)
{
    static const char *const cases[][4] = {
        {"5:cpuset:/slurm/uid_9/job_7/step_batch\n4:freezer:/slurm_n1/uid_9/job_7/step_batch\n0::/\n",
         "./freezer/slurm_n1/uid_9/job_7", "step_batch/freezer.state", "FROZEN\n"},
        {"0::/system.slice/n1_slurmstepd.scope/job_7/step_0/user/task_0\n",
         "./system.slice/n1_slurmstepd.scope/job_7", "step_0/user/cgroup.events", "populated 1\nfrozen 1\n"},
        {"0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_batch/user/task_0\n",
         "./system.slice/slurmstepd.scope/sEKNKTV3WPV500", "step_batch/user/cgroup.events", "frozen 1\n"},
    };
    struct cgroup cgroup;
    char path[256];

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TEXT_FORMAT(path, "%s/%.*s", cases[i][1], (int)(strrchr(cases[i][2], '/') - cases[i][2]),
                    cases[i][2]);
        assert_int_equal(dir_make(path, 0700, NULL), 0);
        assert_int_equal(cgroup_locate(cases[i][0], ".", 7, false, &cgroup), 0);
        assert_string_equal(cgroup.members, cases[i][1]);
        assert_false(cgroup_is_frozen(&cgroup));
        TEXT_FORMAT(path, "%s/%s", cases[i][1], cases[i][2]);
        write_file(path, cases[i][3]);
        assert_true(cgroup_is_frozen(&cgroup));
    }
    assert_int_equal(cgroup_locate(cases[1][0], ".", 8, false, &cgroup), -ENOENT);
    assert_int_equal(cgroup_locate("0::/system.slice/slurmd.service\n", ".", 7, false, &cgroup), -ENOENT);
}

static void a_process_name_cannot_confuse_its_stat(void **state)
{
    struct process process;

    assert_int_equal(
        process_parse_stat("12 (a) R (b) T 7 1 1 0 -1 0 0 0 0 0 100 50 25 25 20 0 1 0 999 1 2", &process), 0);
    assert_string_equal(process.name, "a) R (b");
    assert_int_equal(process.state, 'T');
    assert_int_equal(process.parent, 7);
    assert_int_equal(process.id.started, 999);
    assert_near(process.cpu_s, 200.0 / (double)sysconf(_SC_CLK_TCK));
    assert_int_equal(process.cpu, -1);
    assert_int_equal(process_parse_stat("12 (a) R 7 1 1 0 -1 0 1 2 30 40 100 50 25 25 20 0 1 0 999 1 2 "
                                        "18446744073709551615 0 0 0 0 0 0 0 0 0 0 0 0 17 5 0 0",
                                        &process),
                     0);
    assert_int_equal(process.cpu, 5);
    assert_near(process.minor_faults + process.major_faults, 73);
    assert_near(process.own_cpu_s, 150.0 / (double)sysconf(_SC_CLK_TCK));
    assert_near(process.memory_bytes, 2.0 * (double)sysconf(_SC_PAGESIZE));
    assert_int_equal(process_parse_stat("12 (a) R 7", &process), -EBADMSG);
}

static void polling_is_idle_and_a_checkpoint_is_not_output(void **state)
{
    struct activity_meter meter = {0};
    struct usage usage = {0};

    for (int now = 0; now <= 100; now += 10) {
        usage.cpu_s += 0.1;
        usage.written_bytes += 3000;
        activity_account(&meter, &usage, 1000, now);
    }
    assert_near(meter.activity.busy_s, 0);
    assert_near(meter.activity.side_write_s, NAN);
    usage.cpu_s += 1;
    activity_account(&meter, &usage, 0, 110);
    assert_near(meter.activity.busy_s, 110);
    usage.written_bytes += 1 << 20;
    activity_account(&meter, &usage, 0, 120);
    assert_near(meter.activity.side_write_s, 120);
}

static void only_a_lasting_wait_without_work_is_blamed_on_the_storage(void **state)
{
    static const struct {
        double now_s;
        int64_t thread;
        double cpu_s;
        bool blocked;
    } looks[] = {
        {5, 7, 1, false},    {5.2, 7, 1, false},  {10, 0, 0, false},  /* a moment's wait */
        {20, 7, 9, false},   {30, 7, 14, false},  {40, 7, 19, false}, /* heavy I/O */
        {50, 7, 19.5, true}, {60, 7, 19.5, true}, {70, 8, 0, false},  /* an outage, and another thread */
    };
    struct activity_meter meter = {.started = false};

    for (size_t i = 0; i < COUNT_OF(looks); i++) {
        activity_note_wait(&meter, looks[i].thread, looks[i].cpu_s, looks[i].now_s);
        assert_int_equal(meter.activity.blocked, looks[i].blocked);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_folder(a_file_is_followed_through_truncation_and_replacement),
        test_in_folder(our_own_lines_and_old_content_are_not_output),
        test_in_folder(a_cgroup_is_found_in_each_layout),
        cmocka_unit_test(a_process_name_cannot_confuse_its_stat),
        cmocka_unit_test(only_a_lasting_wait_without_work_is_blamed_on_the_storage),
        cmocka_unit_test(polling_is_idle_and_a_checkpoint_is_not_output),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
