#include "tests/unit/support.h"

#include "common/base/file.h"
#include "common/base/wordlist.h"
#include "common/linux/cgroup.h"
#include "common/model/extrapolation.h"

static struct record record;

static void step(const char *counter, double value, double steps, double now_s)
{
    TEXT_SET(record.position.counter, counter);
    record.position.step = value;
    curve_advance(&record.curve, steps, now_s);
}

static bool is_due(const char *text)
{
    struct settings settings;

    settings_init(&settings);
    assert_int_equal(settings_apply(&settings, SETTING_STOP_AFTER, text, ORIGIN_USER, NULL), 0);
    return extrapolation_is_due(&record, &settings);
}

static void the_pace_leaves_out_warming_up_and_start_up_is_added(void **state)
{
    record_init(&record);
    record.startup_s = 80;
    step("md_step", 100, 100, 50);
    assert_false(is_due("100"));
    step("md_step", 200, 100, 70);
    step("md_step", 300, 100, 80);
    step("md_step", 400, 100, 90);
    assert_true(is_due("400"));
    assert_false(is_due("401"));
    assert_near(extrapolate(&record, 1400), 80 + 90 + 100);
    assert_true(isnan(extrapolate(&record, 399)) && isnan(extrapolate(&record, NAN)));
    record.position.total = 400;
    assert_false(is_due("400"));
}

static void an_inner_counter_gives_no_pace_to_the_outer(void **state)
{
    record_init(&record);
    step("scf_cycle", 5, 5, 5);
    step("scf_cycle", 12, 7, 12);
    assert_true(is_due("3"));
    assert_false(is_due("opt_step:1"));
    step("opt_step", 1, 1, 20);
    assert_false(is_due("opt_step:1"));
    assert_true(isnan(extrapolate(&record, 10)));
    step("opt_step", 2, 1, 35);
    assert_true(is_due("opt_step:1"));
    assert_near(extrapolate(&record, 10), 35 + 8 * 15);
}

static void a_preamble_is_not_a_trial(void **state)
{
    record_init(&record);
    step("new_line", 100, 100, 1);
    step("new_line", 150, 50, 2);
    assert_false(is_due("10"));
    for (int i = 1; i <= 4; i++)
        step("new_line", 150 + i, 1, 2 + i);
    assert_true(is_due("10"));
}

/* The limits are from a table of Student's t: 4.303 for 2 degrees of freedom, and 2.228 for 10. */
static void a_quota_is_found_in_either_version_and_at_any_level(void **state)
{
    assert_int_equal(dir_make("v2/pod/app", 0700, NULL) | dir_make("v1/cpu", 0700, NULL), 0);
    write_file("v2/pod/app/cpu.max", "max 100000\n");
    assert_true(isinf(quota_from("0::/pod/app\n", "v2")));
    write_file("v2/pod/cpu.max", "150000 100000\n");
    assert_near(quota_from("0::/pod/app\n", "v2"), 1.5);
    assert_near(quota_from("0::/\n", "v2/pod"), 1.5);
    write_file("v1/cpu/cpu.cfs_period_us", "100000\n");
    write_file("v1/cpu/cpu.cfs_quota_us", "-1\n");
    assert_true(isinf(quota_from("3:cpu,cpuacct:/\n", "v1")));
    write_file("v1/cpu/cpu.cfs_quota_us", "50000\n");
    assert_near(quota_from("4:cpuset:/x\n3:cpu,cpuacct:/kubepods/not/mounted\n0::/\n", "v1"), 0.5);
    assert_true(isinf(quota_from("4:cpuset:/\ngarbage\n", "v1")));
}

static void quoted_words_are_read_back(void **state)
{
    static const char *const words[] = {"-c4", "", "a b", "it's", "\"$x\\", "#no", "a&b|c"};
    CLEANUP(wordlist_free) struct wordlist read = {0};
    char line[256] = "";

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        wordlist_append_quoted(line, sizeof(line), words[i]);
        TEXT_APPEND(line, " ");
    }
    TEXT_APPEND(line, "# it's a comment");
    assert_int_equal(wordlist_split(&read, line, NULL), 0);
    assert_int_equal(read.count, COUNT_OF(words));
    for (size_t i = 0; i < COUNT_OF(words); i++)
        assert_string_equal(read.word[i], words[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pace_leaves_out_warming_up_and_start_up_is_added),
        cmocka_unit_test(an_inner_counter_gives_no_pace_to_the_outer),
        cmocka_unit_test(a_preamble_is_not_a_trial),
        test_in_folder(a_quota_is_found_in_either_version_and_at_any_level),
        cmocka_unit_test(quoted_words_are_read_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
