#include "tests/unit/support.h"

#include "common/html/html.h"
#include "common/html/plot.h"

static char written[1 << 16];

static FILE *start(void)
{
    written[0] = '\0';
    return fmemopen(written, sizeof(written), "w");
}

static void strings_are_escaped_and_markup_is_not(void **state)
{
    FILE *to = start();

    html_printf(to, "<p title=\"%s\">%d%% %zu %lld %.1f %s</p>", "\"'><&", -5, (size_t)7, 1LL << 40, 2.25,
                "é\n\t\x1b\xff%s");
    fclose(to);
    assert_string_equal(written,
                        "<p title=\"&#34;&#39;&#62;&#60;&#38;\">-5% 7 1099511627776 2.2 é\n\t??%s</p>");
}

static void ticks_are_round(void **state)
{
    static const struct {
        struct axis axis;
        double min, max;
        const char *ticks;
    } cases[] = {
        {{0}, 0.13, 0.92, "0 0.2 0.4 0.6 0.8 1"},
        {{0}, -76.02314, -76.02271, "-76.0232 -76.0231 -76.023 -76.0229 -76.0228 -76.0227"},
        {{0}, 0, 0, "0 0.2 0.4 0.6 0.8 1"},
        {{.from_zero = true}, 41000, 48000, "0 10000 20000 30000 40000 50000"},
        {{.unit = AXIS_COUNTS}, 1, 3, "1 2 3"},
        {{.unit = AXIS_COUNTS, .log = true}, 1, 6, "1 2 4 8"},
        {{.unit = AXIS_COUNTS, .log = true}, 3, 3, "2 4"},
        {{.unit = AXIS_DURATIONS}, 0, 9362, "0 30m 1h 1h30m 2h 2h30m 3h"},
        {{.unit = AXIS_DURATIONS}, 7200, 7204, "7200s 7201s 7202s 7203s 7204s"},
        {{.unit = AXIS_DURATIONS, .log = true}, 181, 727, "2m 5m 10m 20m"},
        {{.log = true}, 3e-4, 20, "0.0001 0.001 0.01 0.1 1 10 100"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct scale scale;
        char ticks[256] = "";

        scale_init(&scale, &cases[i].axis);
        scale_include(&scale, cases[i].min);
        scale_include(&scale, cases[i].max);
        assert_true(scale_finish(&scale));
        for (size_t j = 0; j < scale.tick_count; j++)
            TEXT_APPEND(ticks, "%s%s", j ? " " : "", scale_format(&scale, scale.ticks[j]).text);
        assert_string_equal(ticks, cases[i].ticks);
    }
}

static void every_range_holds_its_values(void **state)
{
    static const double values[] = {-1e100, -3, -1e-200,   0,  1e-200, 1e-99, 1e-9,
                                    0.7,    1,  1 + 1e-11, 59, 9e4,    1e100};

    for (size_t n = 0; n < 6 * COUNT_OF(values) * COUNT_OF(values); n++) {
        double pair[] = {values[n / 6 % COUNT_OF(values)], values[n / 6 / COUNT_OF(values)]};
        struct scale scale;

        scale_init(&scale, &(struct axis){.log = n % 2, .unit = n % 3});
        scale_include(&scale, pair[0]);
        scale_include(&scale, pair[1]);
        if (!scale_finish(&scale))
            continue;
        assert_in_range(scale.tick_count, 2, 9);
        for (size_t i = 0; i < COUNT_OF(pair); i++)
            assert_true(!scale_holds(&scale, pair[i]) || fabs(scale_fraction(&scale, pair[i]) - 0.5) < 0.501);
    }
}

static void unknown_values_break_a_line(void **state)
{
    const double x[] = {0, 1, 2, 3, 4};
    const double y[] = {1, 2, NAN, 2, INFINITY};
    struct plot_series series = {.name = "<b>", .count = COUNT_OF(x), .x = x, .y = y};
    struct plot plot = {.series = &series,
                        .series_count = 1,
                        .band = {"band", COUNT_OF(x), x, y, y},
                        .marks =
                            (struct plot_mark[]){{"limit", 3, false, "bad"}, {"unknown", NAN, true, NULL}},
                        .mark_count = 2};
    FILE *to = start();

    assert_true(plot_write(to, &plot));
    fclose(to);
    assert_contains(written, "d=\"M54.0 264.0L214.0 139.0M534.0 139.0\"");
    assert_contains(written, "<circle class=\"point\" cx=\"534.0\" cy=\"139.0\"");
    assert_contains(written, "&#60;b&#62;</li>");
    assert_contains(written, ">limit<");
    assert_false(strstr(written, "nan") || strstr(written, "inf") || strstr(written, "unknown"));
    series = (struct plot_series){.count = 1, .x = x, .y = y + 2};
    plot.band.count = 0;
    to = start();
    assert_false(plot_write(to, &plot));
    fclose(to);
    assert_string_equal(written, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_are_escaped_and_markup_is_not),
        cmocka_unit_test(ticks_are_round),
        cmocka_unit_test(every_range_holds_its_values),
        cmocka_unit_test(unknown_values_break_a_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
