#include "tests/unit/support.h"

#include "common/base/file.h"
#include "common/config/policy_keys.h"

static const struct subject someone = {"u", ":g:", "long", "high", "chem", "1000"};

static struct settings resolve(const char *text, const struct subject *subject, const struct options *options)
{
    CLEANUP(policy_free) struct policy policy;
    struct settings settings;
    struct error error;

    write_file("p.conf", text);
    assert_int_equal(policy_load(&policy, "p.conf", NULL, &error), 0);
    policy_resolve(&policy, subject, options, &settings);
    return settings;
}

static void the_narrower_section_wins_wherever_it_stands(void **state)
{
    const char *text =
        "[user u]\nstall=6s\n[group g]\nstall=5s\ngrace=5s\n[account CHEM]\ngrace=4s\npoll=4s\n"
        "[qos high]\npoll=3s\nexpect=3s\n[partition long]\nexpect=2s\nmin_limit=2s\n"
        "[defaults]\nmin_limit=1s\nmax_requeues=3\n[user other]\nmax_requeues=9\n";
    struct settings settings = resolve(text, &someone, &(struct options){0});

    assert_near(settings.stall_s, 6);
    assert_near(settings.grace_s, 5);
    assert_near(settings.poll_s, 4);
    assert_near(settings.expect_s, 3);
    assert_near(settings.min_limit_s, 2);
    assert_int_equal(settings.max_requeues, 3);
    assert_int_equal(settings.origin[SETTING_STALL], ORIGIN_POLICY);
    assert_false(settings.enabled);
}

static void any_option_turns_it_on_unless_off_is_given(void **state)
{
    struct options options = {.value[SETTING_STALL] = "1m"};

    assert_true(resolve("", &someone, &options).enabled);
    assert_int_equal(resolve("", &someone, &options).origin[SETTING_STALL], ORIGIN_USER);
    options.value[SETTING_ENABLED] = "off";
    assert_false(resolve("[defaults]\nenabled=on", &someone, &options).enabled);
}

static void a_locked_key_overrules_the_user(void **state)
{
    const char *text = "[partition long]\nenabled = on\nstall = 1h\nlocked = enabled, stall action\n";
    struct options options = {
        .value = {[SETTING_ENABLED] = "off", [SETTING_STALL] = "60", [SETTING_ACTION] = "cancel"}};
    struct settings settings = resolve(text, &someone, &options);

    assert_true(settings.enabled && settings.overruled[SETTING_ENABLED]);
    assert_int_equal(settings.response.action, ACTION_FLAG);
    assert_false(settings.overruled[SETTING_STALL]);
    assert_int_equal(resolve(text, &(struct subject){.partition = "short"}, &options).response.action,
                     ACTION_CANCEL);
}

static void files_are_read_as_editors_save_them(void **state)
{
    static const char *const texts[] = {"\xef\xbb\xbf[defaults]\r\nmin_limit = 7s\r\n",
                                        "[Defaults] ; all\n  poll = 1s\n  Min-Limit: 7s # short\n",
                                        "[defaults]\rmin_limit\t=\t\"7s\"",
                                        "# top\n[ defaults ]\nmin_limit =\302\2407s ; short\n"};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_near(resolve(texts[i], &someone, &(struct options){0}).min_limit_s, 7);
}

static void each_fault_is_named_by_file_and_line(void **state)
{
    static const char *const cases[][2] = {
        {"poll = 1s", "p.conf:1: 'poll' stands before any [section]"},
        {"\n[default]\npoll = 1s", "p.conf:2: unknown section 'default'"},
        {"[partition]", "p.conf:1: [partition NAME] takes one name"},
        {"\n[partition long,short]", "p.conf:2: [partition NAME] takes one name"},
        {"[site", "p.conf:1: the section's name has no closing"},
        {"[defaults]\npol = 1s", "p.conf:2: unknown key 'pol'"},
        {"[defaults]\npoll", "p.conf:2: expected 'key = value'"},
        {"[defaults]\npoll = 0", "p.conf:2: poll: bad value '0'"},
        {"[defaults]\npoll = 1s\n[defaults]\npoll = 2s", "p.conf:4: poll is set twice"},
        {"[defaults]\nlocked = stall, speed", "p.conf:2: unknown key 'speed'"},
        {"[defaults]\naction = signal:STOP", "p.conf:2: action: bad value"},
        {"[defaults]\nkeep_limit = 5", "p.conf:2: keep_limit: bad value"},
        {"[site]\nstore = here", "p.conf:2: store: bad value 'here'"},
        {"[site]\nstate_dir = /a/%h", "p.conf:2: state_dir: bad value '/a/%h': expected a path with no %"},
        {"[site]\nmetrics = /var/lib/node_exporter", "p.conf:2: metrics: bad value"},
        {"[alerts]\nemail = on", "p.conf:2: unknown key 'email': [alerts] takes command, mail, "},
        {"[alerts]\nmail = on", "p.conf:2: mail: bad value 'on': expected off, sendmail"},
        {"[alerts]\nmail = /usr/sbin/sendmail -t", "without options"},
        {"[alerts]\nmail = smtp://me:secret@relay", "all users read the policy"},
        {"[alerts]\nmail_from = HPC <hpc@example.org>", "expected a bare address"},
        {"[alerts]\nwebhook = file:///etc/passwd", "expected an http:// or https:// URL"},
        {"[alerts]\nslack = https://", "expected an http:// or https:// URL"},
        {"[alerts]\nretry_for = 4d", "from 1s to 3d"},
        {"[alerts]\ndigest = off\ndigest = 1m", "p.conf:3: digest is set twice"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(policy_free) struct policy policy;
        struct error error;

        write_file("p.conf", cases[i][0]);
        assert_int_equal(policy_load(&policy, "p.conf", NULL, &error), -EINVAL);
        assert_contains(error.text, cases[i][1]);
    }
}

static void good_lines_count_after_a_bad_one(void **state)
{
    CLEANUP(policy_free) struct policy policy;
    struct error error;
    char text[12000];

    TEXT_FORMAT(text, "; %05000d\n[site]\nstore = /%05000d\nruntime_dir = /r/%%n\n", 0, 0);
    write_file("p.conf", text);
    assert_int_equal(policy_load(&policy, "p.conf", NULL, &error), -EINVAL);
    assert_contains(error.text, "p.conf:3: the line is longer than");
    assert_int_equal(policy_expand(policy.runtime_dir, "n1", text, sizeof(text), &error), 0);
    assert_string_equal(text, "/r/n1");
}

static void a_long_value_is_kept_whole_or_refused(void **state)
{
    static const struct {
        const char *start;
        size_t offset, max;
    } cases[] = {
        {"[alerts]\nwebhook = https://example.org/a?b=%2F&c;d=", offsetof(struct policy, alerts.webhook),
         2047},
        {"[alerts]\nslack = https://example.org/", offsetof(struct policy, alerts.slack), 2047},
        {"[profile]\notlp = https://example.org/", offsetof(struct policy, profile.otlp), 2047},
        {"[alerts]\ncommand = /bin/echo ", offsetof(struct policy, alerts.command), 2047},
        {"[alerts]\nproxy = http://", offsetof(struct policy, alerts.proxy), 255},
        {"[site]\nstore = /", offsetof(struct policy, store), 255},
    };
    char text[3000];

    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        CLEANUP(policy_free) struct policy policy;
        const char *start = cases[i / 2].start;
        size_t key = strcspn(start, "=") + 2;
        struct error error;

        TEXT_FORMAT(text, "%s%0*d", start, (int)(cases[i / 2].max + i % 2 - strlen(start + key)), 1);
        write_file("p.conf", text);
        assert_int_equal(policy_load(&policy, "p.conf", NULL, &error), i % 2 ? -EINVAL : 0);
        if (i % 2)
            assert_contains(error.text, "expected at most");
        else
            assert_string_equal((char *)&policy + cases[i / 2].offset, text + key);
    }
}

static void a_group_may_have_spaces_in_its_name(void **state)
{
    struct subject member = {.groups = ":domain users:"};

    assert_near(resolve("[group domain users]\nstall = 7s", &member, &(struct options){0}).stall_s, 7);
}

/* The default in the manual's row for a key, or NULL if that cell is empty. */
static const char *manual_default(const char *manual, const char *section, const char *key)
{
    static char value[POLICY_VALUE_SIZE];
    char text[96];

    TEXT_FORMAT(text, "\n## `[%s]`", section);
    const char *heading = strstr(manual, text);

    TEXT_FORMAT(text, "\n| `%s` |", key);
    assert_contains(heading ? heading : "", text);
    const char *row = heading ? strstr(heading, text) : NULL;

    return row && sscanf(row + strlen(text), " `%255[^`]", value) == 1 ? value : NULL;
}

static void the_manual_has_every_key_with_its_default(void **state)
{
    static char manual[1 << 16];
    int rows = 0;

    assert_true(file_read_start("doc/policy.md", manual, sizeof(manual)) > 0);
    for (const struct policy_key *key = policy_keys; key->name; key++, rows++) {
        const char *value = manual_default(manual, key->section, key->name);

        assert_string_equal(value ? value : "", key->initial ? key->initial : "");
    }
    /* The keys for jobs are in doc/options.md, which is generated. */
    for (const char *row = manual; (row = strstr(row + 1, "\n| `"));)
        rows -= row < strstr(manual, "\n## `[defaults]`") || row > strstr(manual, "\n## `[alerts]`");
    assert_int_equal(rows, 0);
}

static void the_sample_policy_changes_nothing(void **state)
{
    CLEANUP(policy_free) struct policy sample;
    CLEANUP(policy_free) struct policy built_in;
    struct settings settings;

    assert_int_equal(policy_load(&sample, "etc/prebench.conf", NULL, NULL), 0);
    assert_int_equal(policy_load(&built_in, NULL, NULL, NULL), 0);
    /* So a daemon with the sample never falls back to root. */
    built_in.names_service_user = true;
    assert_memory_equal(&sample, &built_in, offsetof(struct policy, sections));
    assert_int_equal(sample.section_count, 1);
    settings_init(&settings);
    for (int i = 0; i < SETTING_COUNT; i++)
        if (sample.sections[0].options.value[i])
            assert_true(settings_agree(&settings, i, sample.sections[0].options.value[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        /* These read the tree, from its root, which the others leave. */
        cmocka_unit_test(the_manual_has_every_key_with_its_default),
        cmocka_unit_test(the_sample_policy_changes_nothing),
        test_in_folder(the_narrower_section_wins_wherever_it_stands),
        test_in_folder(any_option_turns_it_on_unless_off_is_given),
        test_in_folder(a_locked_key_overrules_the_user),
        test_in_folder(files_are_read_as_editors_save_them),
        test_in_folder(each_fault_is_named_by_file_and_line),
        test_in_folder(good_lines_count_after_a_bad_one),
        test_in_folder(a_long_value_is_kept_whole_or_refused),
        test_in_folder(a_group_may_have_spaces_in_its_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
