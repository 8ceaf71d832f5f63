#include "tests/unit/support.h"

#include "common/base/file.h"
#include "common/linux/podman.h"
#include "spank_prebench/image/image_info.h"
#include "watchdogd/observe/container_cleanup.h"
#include "watchdogd/observe/startup.h"
#include "watchdogd/verdict/verdict.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define CONFIG                                                                                               \
    "{\"architecture\": \"amd64\", \"variant\": \"v3\", \"config\": {\"Labels\": {\"prebench.require\": "    \
    "\"fma\"}}}"
#define VERB_AT(...) podman_verb_at((char *[]){"podman", __VA_ARGS__, NULL})

static void podmans_verb_is_found_past_its_options(void **state)
{
    assert_int_equal(VERB_AT("run", "--rm", "x"), 1);
    assert_int_equal(VERB_AT("--root", "run", "--log-level=debug", "--syslog", "container", "run"), 6);
    assert_int_equal(VERB_AT("--network-config-dir", "", "image", "load"), 4);
    assert_int_equal(VERB_AT("--remote", "run"), 0);
    assert_int_equal(VERB_AT("--url=unix:///x", "run"), 0);
    assert_int_equal(VERB_AT("--root"), 0);
    assert_int_equal(podman_verb_at((char *[]){NULL}), 0);
}

static void a_source_is_an_archive_if_it_looks_like_a_file_or_is_one(void **state)
{
    static const struct {
        const char *given, *ending;
        bool archive;
    } cases[] = {
        {"quay.example/group/app:1", "quay.example/group/app:1", false},
        {"docker://app", "app", false},
        {"folder", "folder", false},
        {"saved", "/saved", true},
        {"missing.tar.gz", "/missing.tar.gz", true},
        {"oci-archive:/a/b", "/a/b", true},
    };
    char source[IMAGE_SIZE];
    struct error error;

    write_file("saved", "");
    assert_int_equal(mkdir("folder", 0700), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(image_resolve_source(cases[i].given, source, NULL), 0);
        assert_true(text_ends_with(source, cases[i].ending));
        assert_int_equal(image_is_archive(source), cases[i].archive);
    }
    assert_int_equal(image_resolve_source("docker://--help", source, NULL), -EINVAL);
    assert_int_equal(image_resolve_source("$HOME/app.tar", source, &error), -EINVAL);
    assert_contains(error.text, "no shell has expanded");
}

static int inspect(const char *command, struct image_info *info, struct error *error)
{
    assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c): the test's own text */
    AUTO_CLOSE int fd = open("image", O_RDONLY | O_CLOEXEC);

    return archive_inspect(fd, info, error);
}

static void an_archive_tells_its_traits_in_either_layout(void **state)
{
    static const char *const commands[] = {
        "tar -cf image " ID ".json manifest.json",
        "tar -czf image ./manifest.json ./" ID ".json",
        "mkdir -p blobs/sha256 && cp " ID ".json blobs/sha256/" ID
        " && cp m blobs/sha256 && tar -cf image blobs index.json",
    };
    struct image_info info;

    write_file(ID ".json", CONFIG);
    write_file("manifest.json", "[{\"Config\": \"" ID ".json\"}]");
    write_file("index.json", "{\"manifests\": [{\"digest\": \"sha256:m\"}]}");
    write_file("m", "{\"config\": {\"digest\": \"sha256:" ID "\"}}");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_int_equal(inspect(commands[i], &info, NULL), 0);
        assert_string_equal(info.id, ID);
        assert_string_equal(info.variant, "v3");
        assert_string_equal(info.require, "fma");
        assert_int_equal(info.oci, i == 2);
    }
}

static void a_bad_archive_is_refused_with_its_fault(void **state)
{
    static const char *const cases[][2] = {
        {": >image", "empty"},
        {"echo '#!/usr/bin/env run-singularity' >image", "no tar archive"},
        {"tar -cf image layer", "podman save"},
        {"tar -cf - manifest.json layer | head -c 3000000 >image", "truncated"},
        {"tar -cf - layer manifest.json | head -c 700 >image", "truncated"},
        {"tar -czf - manifest.json layer | head -c 3000 >image", "truncated"},
        {"echo '[{}, {}]' >manifest.json && tar -cf image manifest.json", "holds 2 images"},
    };
    struct image_info info;
    struct error error;

    write_file("manifest.json", "[{}]");
    write_file("layer", "");
    assert_int_equal(truncate("layer", 6 << 20), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(inspect(cases[i][0], &info, &error), -EBADMSG);
        assert_contains(error.text, cases[i][1]);
    }
}

static bool fits(struct image_info info, const char *features, struct image_answer *answer)
{
    *answer = (struct image_answer){0};
    return image_info_fit(&info, "app", &(struct host){"n1", "x86_64", features}, answer);
}

static void only_a_declared_need_refuses_an_image(void **state)
{
    struct image_answer answer;

    assert_true(fits((struct image_info){.architecture = "386"}, "x86-64", &answer));
    assert_true(fits((struct image_info){.architecture = "amd64", .variant = "v3"}, "x86-64-v3", &answer));
    assert_false(fits((struct image_info){.architecture = "amd64", .variant = "v3"}, "x86-64-v2", &answer));
    assert_contains(answer.missing, "avx2");
    assert_false(fits((struct image_info){.require = "AVX512F"}, "x86-64-v3", &answer));
    assert_string_equal(answer.missing, "avx512f");
    assert_false(fits((struct image_info){.architecture = "arm64", .variant = "v8"}, "x86-64-v4", &answer));
    assert_true(fits((struct image_info){.require = "fast"}, "x86-64", &answer));
    assert_string_equal(answer.notices.item[0].kind, "image_label");
}

static void look(struct startup_meter *meter, double now_s, double command_s, double container_s,
                 bool loading)
{
    startup_account(meter, &(struct sighting){command_s, container_s, fmin(command_s, container_s), loading},
                    100, now_s);
}

static void start_up_is_timed_between_looks(void **state)
{
    struct startup_meter meter = {.begun = false};

    look(&meter, 0, NAN, NAN, false);
    assert_false(meter.startup.seen);
    /* A load from 7 to 21, a run from then, and its container from 23. */
    look(&meter, 10, 3, NAN, true);
    look(&meter, 20, 13, NAN, true);
    assert_near(meter.startup.waiting_s, 13);
    look(&meter, 22, 1, NAN, false);
    look(&meter, 30, 9, 7, false);
    look(&meter, 40, NAN, 17, false);
    assert_near(meter.startup.seconds, 16);
    assert_near(meter.startup.load_s, 15);
    assert_near(meter.startup.waiting_s, 0);
    /* A second one, wholly between two looks. */
    look(&meter, 50, 6, 5, false);
    assert_near(meter.startup.seconds, 17);
    /* A third starts while that computes. */
    look(&meter, 60, 8, 15, true);
    assert_near(meter.startup.seconds, 17);
    assert_near(meter.startup.excused_s, 17);
}

static void start_up_is_excused_up_to_its_limit(void **state)
{
    struct startup_meter meter = {.begun = false};
    struct observation seen;
    struct baseline baseline;
    struct settings settings;
    struct verdict verdict;

    observation_init(&seen);
    seen.has_output = true;
    baseline_init(&baseline);
    settings_init(&settings);
    settings_apply(&settings, SETTING_STARTUP, "100s", ORIGIN_POLICY, NULL);
    settings_apply(&settings, SETTING_STALL, "30s", ORIGIN_USER, NULL);
    settings_apply(&settings, SETTING_EXPECT, "10s", ORIGIN_USER, NULL);
    for (int now_s = 0; now_s <= 148; now_s += 37) {
        look(&meter, now_s, now_s, NAN, true);
        seen.startup = meter.startup;
        verdict_judge(&(struct verdict_input){&seen, &baseline, &settings, now_s, false}, &verdict);
        assert_int_equal(verdict.of[KIND_STARTUP].level, now_s > 100 ? LEVEL_WARN : LEVEL_NONE);
        assert_int_equal(verdict.of[KIND_STALLED].level, now_s > 130 ? LEVEL_ACT : LEVEL_NONE);
        assert_int_equal(verdict.of[KIND_OVERRUN].level, now_s > 120 ? LEVEL_ACT : LEVEL_NONE);
    }
    assert_true(fabs(verdict.act_s - 120) < 0.01);
}

static const char *remedy(double seconds, double load_s, bool copied, bool preloaded)
{
    static struct notices notices;

    notices = (struct notices){0};
    startup_review(
        &(struct startup_meter){.startup = {.seconds = seconds, .excused_s = seconds, .load_s = load_s},
                                .image.copied = copied},
        preloaded, 480, &notices);
    return notices.item[0].advice;
}

static void start_up_that_dominates_gets_the_remedy_for_its_cause(void **state)
{
    assert_string_equal(remedy(200, 200, false, false), "");
    assert_contains(remedy(300, 290, false, false), "--prebench-image");
    assert_contains(remedy(300, 290, false, true), "Later jobs");
    assert_contains(remedy(300, 0, true, true), "vfs");
    assert_contains(remedy(300, 0, false, true), "more work in each container");
}

static void podman_is_not_run_where_it_would_believe_in_a_reboot(void **state)
{
    AUTO_JSON json_t *request =
        json_pack("{s:s, s:[{s:{s:s}, s:[s]}, {s:{s:s}, s:[s]}]}", "podman", "./podman", "abandoned",
                  "options", "--tmpdir", "unseen", "ids", "a", "options", "--tmpdir", ".", "ids", "b");
    struct error error;

    write_file("podman", "#!/bin/sh\necho \"$*\" >>calls\n");
    write_file("alive", "");
    assert_int_equal(chmod("podman", 0700), 0);
    assert_int_equal(container_cleanup_serve(request, &error), 0);
    assert_string_equal(read_file("calls"), "--tmpdir=. container inspect --format={{.State.Pid}} -- b\n"
                                            "--tmpdir=. container cleanup --rm=false -- b\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(podmans_verb_is_found_past_its_options),
        test_in_folder(a_source_is_an_archive_if_it_looks_like_a_file_or_is_one),
        test_in_folder(an_archive_tells_its_traits_in_either_layout),
        test_in_folder(a_bad_archive_is_refused_with_its_fault),
        cmocka_unit_test(only_a_declared_need_refuses_an_image),
        cmocka_unit_test(start_up_is_timed_between_looks),
        cmocka_unit_test(start_up_is_excused_up_to_its_limit),
        cmocka_unit_test(start_up_that_dominates_gets_the_remedy_for_its_cause),
        /* The last, since it replaces the environment. */
        test_in_folder(podman_is_not_run_where_it_would_believe_in_a_reboot),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
