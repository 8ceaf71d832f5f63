#include "tests/unit/support.h"

#include "common/base/duration.h"
#include "common/linux/node.h"

static void times_are_read_in_every_form(void **state)
{
    static const struct {
        const char *text;
        double seconds;
    } cases[] = {
        {"90s", 90},     {"10m", 600},      {"2h30m", 9000},  {"10", 600},       {"1.5h", 5400},
        {"250ms", 0.25}, {"1d 2h", 93600},  {"5 min", 300},   {"10M", 600},      {"0", 0},
        {"5:30", 330},   {"1:02:03", 3723}, {"2-12", 216000}, {"1-2:30", 95400}, {"1-00:00:05", 86405},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double seconds = -1;

        assert_int_equal(duration_parse(cases[i].text, &seconds), 0);
        assert_near(seconds, cases[i].seconds);
    }
}

static void bad_times_are_refused(void **state)
{
    static const char *const cases[] = {"",       "soon",   "-5",      "5x",   "1:",  "1-",
                                        "2h30",   "30m2h",  "1:2:3:4", "nan",  "1e3", "0x10",
                                        "99999d", "1.5:30", "1,5h",    "1m1m", "h",   "1-2-3"};
    double seconds = 0;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(duration_parse(cases[i], &seconds), -EINVAL);
}

static void times_are_written_briefly(void **state)
{
    assert_string_equal(DURATION(0.25), "0.3s");
    assert_string_equal(DURATION(95), "95s");
    assert_string_equal(DURATION(600), "10m");
    assert_string_equal(DURATION(3599.7), "1h");
    assert_string_equal(DURATION(9362), "2h36m");
    assert_string_equal(DURATION(266400), "3d2h");
}

static void text_is_made_safe_to_show(void **state)
{
    char text[16];

    TEXT_SET(text, "a\x1b[2J\n\tb");
    assert_string_equal(text, "a?[2J? b");
    TEXT_SET(text, "\xc3\xa9 \xff \xc2\x9b \xed\xa0\x80");
    assert_string_equal(text, "\xc3\xa9 ? ?? ???");
    /* A character is never cut in half. */
    TEXT_SET(text, "12345678901234\xc3\xa9");
    assert_string_equal(text, "12345678901234");
}

static void any_bytes_survive_escaping(void **state)
{
    char all[256] = "";

    for (int i = 1; i < 256; i++)
        all[i - 1] = (char)i;
    AUTO_FREE char *escaped = text_escape(all, "-");
    AUTO_FREE char *plain = text_unescape(escaped);

    assert_null(strchr(escaped, '/'));
    assert_string_equal(plain, all);
}

static void the_stored_hash_is_fnv1a(void **state)
{
    assert_int_equal(hash_bytes(HASH_START, "foobar", 6), UINT64_C(0x85944171f73967e8));
}

static void a_node_class_names_the_first_cpu(void **state)
{
    char name[96];

    node_class_from_cpuinfo(
        "processor\t: 0\ncpu family\t: 6\nmodel name\t: Xeon(R) CPU      X5650\n\nmodel name: x\n", name,
        sizeof(name));
    assert_string_equal(name, "Xeon(R) CPU X5650");
    node_class_from_cpuinfo("processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c\n", name,
                            sizeof(name));
    assert_string_equal(name, "0x41 0xd0c");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_read_in_every_form),     cmocka_unit_test(bad_times_are_refused),
        cmocka_unit_test(times_are_written_briefly),        cmocka_unit_test(text_is_made_safe_to_show),
        cmocka_unit_test(any_bytes_survive_escaping),       cmocka_unit_test(the_stored_hash_is_fnv1a),
        cmocka_unit_test(a_node_class_names_the_first_cpu),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
