/* CPU features, ELF files, and the settings that ask for them. */
#include "tests/unit/support.h"

#include "common/base/file.h"
#include "common/config/policy.h"
#include "common/linux/isa_table.h"
#include "spank_prebench/cpu/cpu_check.h"

static void names_come_in_any_spelling(void **state)
{
    char need[ISA_LIST_SIZE];

    assert_int_equal(
        isa_parse_need("AVX2, sse4.2,lzcnt,x86_64_v3,avx2,avx512vnni,neon,armv8.2-a", need, NULL), 0);
    assert_string_equal(need, "avx2,sse4_2,abm,x86-64-v3,avx512_vnni,asimd,armv8.2-a");
    assert_int_equal(isa_parse_need("none", need, NULL), 0);
    assert_string_equal(need, "");
    for (const struct isa_feature *feature = isa_features; feature->name; feature++) {
        assert_int_equal(isa_parse_need(feature->alias ? feature->alias : feature->name, need, NULL), 0);
        assert_string_equal(need, feature->name);
    }
    for (const struct isa_level *level = isa_levels; level->name; level++) {
        assert_int_equal(isa_parse_need(level->features, need, NULL), 0);
        assert_string_equal(need, level->features);
        assert_string_equal(isa_level(need), level->name);
    }
}

static void an_unknown_name_gets_the_nearest(void **state)
{
    static const char *const cases[][2] = {
        {"fma,avx3", "'avx3' (nearest: avx, avx2)"},
        {"x86-64-v9", "x86-64-v3"},
        {"sve3", "sve2"},
        {"", "bad value ''"},
        {",", "bad value ','"},
        {"\033aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "unknown CPU feature '?a"},
    };
    char need[ISA_LIST_SIZE];
    struct error error;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(isa_parse_need(cases[i][0], need, &error), -EINVAL);
        assert_contains(error.text, cases[i][1]);
    }
}

static void lists_are_compared_by_whole_names(void **state)
{
    char missing[ISA_LIST_SIZE];

    assert_true(isa_missing("x86-64-v3", "x86-64-v2,avx,xsave,fma4", missing));
    assert_string_equal(missing, "avx2,fma,f16c,bmi1,bmi2,abm,movbe");
    assert_true(isa_meets("x86-64-v4", "avx2,x86-64-v2"));
    assert_true(isa_meets("", ""));
    assert_false(isa_meets("ssse3", "sse3"));
    assert_false(isa_meets("armv9-a", "x86-64"));
    assert_string_equal(isa_level(""), "unknown");
}

static void this_cpu_is_read_as_the_compiler_reads_it(void **state)
{
    char features[ISA_LIST_SIZE];

    isa_of_node(features);
#if defined(__x86_64__)
#define AGREES(name) assert_int_equal(isa_meets(features, name), __builtin_cpu_supports(name) != 0)
    AGREES("sse2");
    AGREES("sse4a");
    AGREES("popcnt");
    AGREES("avx");
    AGREES("avx2");
    AGREES("fma");
    AGREES("fma4");
    AGREES("bmi2");
    AGREES("avx512f");
#elif defined(__aarch64__)
    assert_true(isa_meets(features, "armv8-a"));
#endif
}

static void a_cut_or_mangled_program_is_named_and_never_crashes(void **state)
{
    static char start[4096];
    AUTO_CLOSE int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int copy = open("copy", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    struct elf_needs binary;
    struct error error;

    assert_int_equal(elf_needs_read("/proc/self/exe", &binary, &error), 0);
    assert_contains(binary.loader, "ld-");
    assert_int_equal(read(self, start, sizeof(start)), sizeof(start));
    for (size_t size = 0; size < sizeof(start); size++) {
        assert_int_equal(elf_needs_read("copy", &binary, &error), size < 4 ? -ENOEXEC : -EBADMSG);
        assert_contains(error.text, size < 4 ? "copy is not an ELF file" : "copy is a truncated");
        assert_int_equal(write(copy, start + size, 1), 1);
    }
    assert_int_equal(ftruncate(copy, lseek(self, 0, SEEK_END)), 0);
    for (off_t at = 0; at < 1024; at++) {
        assert_int_equal(pwrite(copy, "\xff", 1, at), 1);
        elf_needs_read("copy", &binary, &error);
        assert_int_equal(pwrite(copy, start + at, 1, at), 1);
    }
}

static struct settings resolve(const char *text, struct options options)
{
    struct policy policy;
    struct settings settings;

    write_file("p.conf", text);
    assert_int_equal(policy_load(&policy, "p.conf", NULL, NULL), 0);
    policy_resolve(&policy, &(struct subject){.user = "u"}, &options, &settings);
    policy_free(&policy);
    return settings;
}

static void strict_yields_to_an_option_and_to_a_lock(void **state)
{
    struct settings settings = resolve("", (struct options){{[SETTING_ENABLED] = "on"}});

    assert_true(settings.exclusive == EXCLUSIVE_WARN && settings.bind == BIND_CHECK);
    settings = resolve("", (struct options){{[SETTING_ENABLED] = "strict", [SETTING_BIND] = "off"}});
    assert_true(settings.enabled && settings.exclusive == EXCLUSIVE_REQUIRE && settings.bind == BIND_OFF);
    settings = resolve("[defaults]\nlocked = exclusive", (struct options){{[SETTING_ENABLED] = "strict"}});
    assert_true(settings.exclusive == EXCLUSIVE_WARN && settings.overruled[SETTING_EXCLUSIVE] &&
                settings.bind == BIND_CORES);
    settings = resolve("[defaults]\nenabled = strict", (struct options){{NULL}});
    assert_true(settings.enabled && settings.exclusive == EXCLUSIVE_REQUIRE && settings.bind == BIND_CORES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_come_in_any_spelling),
        cmocka_unit_test(an_unknown_name_gets_the_nearest),
        cmocka_unit_test(lists_are_compared_by_whole_names),
        cmocka_unit_test(this_cpu_is_read_as_the_compiler_reads_it),
        test_in_folder(a_cut_or_mangled_program_is_named_and_never_crashes),
        test_in_folder(strict_yields_to_an_option_and_to_a_lock),
    };

    return cmocka_run_group_tests_name("isa", tests, NULL, NULL);
}
