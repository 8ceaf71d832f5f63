#include "common/linux/isa.h"

#include <ctype.h>
#include <string.h>

#include "common/base/text.h"
#include "common/linux/isa_table.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

enum { NAME_SIZE = 32, SUGGESTIONS_MAX = 4 };

struct registers {
    uint64_t word[ISA_WORD_COUNT];
    unsigned saves;
};

/* Not /proc/cpuinfo, which is slow on a large node and under an emulator describes the host. */
static void read_registers(struct registers *cpu)
{
#if defined(__x86_64__)
    unsigned a = 0;
    unsigned b = 0;
    unsigned c = 0;
    unsigned d = 0;

    __cpuid(1, a, b, c, d);
    cpu->word[CPUID_1_ECX] = c;
    cpu->word[CPUID_1_EDX] = d;
    if (c & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(cpu->saves), "=d"(d) : "c"(0));
    __cpuid(0x80000001, a, b, c, d);
    cpu->word[CPUID_EXTENDED_ECX] = c;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d))
        return;
    cpu->word[CPUID_7_EBX] = b;
    cpu->word[CPUID_7_ECX] = c;
    cpu->word[CPUID_7_EDX] = d;
    if (a >= 1) {
        __cpuid_count(7, 1, a, b, c, d);
        cpu->word[CPUID_7_1_EAX] = a;
    }
#elif defined(__aarch64__)
    cpu->word[ARM_HWCAP] = getauxval(AT_HWCAP);
    cpu->word[ARM_HWCAP2] = getauxval(AT_HWCAP2);
#endif
}

static bool add_name(char list[ISA_LIST_SIZE], const char *name)
{
    return text_lists(list, ',', name) || text_append(list, ISA_LIST_SIZE, "%s%s", list[0] ? "," : "", name);
}

/* Copies the next name and moves past it. Returns false at the end of the list. */
static bool next_name(const char **list, char name[NAME_SIZE])
{
    *list += strspn(*list, ", ");
    size_t length = strcspn(*list, ", ");

    text_set_bytes(name, NAME_SIZE, *list, length);
    *list += length;
    return length > 0;
}

static void expand(const char *list, char features[ISA_LIST_SIZE])
{
    char name[NAME_SIZE];

    while (next_name(&list, name)) {
        const struct isa_level *level = isa_levels;

        while (level->name && !text_equal(level->name, name))
            level++;
        if (level->name)
            expand(level->features, features);
        else
            add_name(features, name);
    }
}

void isa_of_node(char features[ISA_LIST_SIZE])
{
    struct registers cpu = {0};

    read_registers(&cpu);
    features[0] = '\0';
    for (const struct isa_feature *feature = isa_features; feature->name; feature++)
        if ((cpu.word[feature->word] >> feature->bit & 1) && (cpu.saves & feature->saves) == feature->saves)
            add_name(features, feature->name);
}

bool isa_missing(const char *need, const char *have, char missing[ISA_LIST_SIZE])
{
    char needed[ISA_LIST_SIZE] = "";
    char had[ISA_LIST_SIZE] = "";
    char name[NAME_SIZE];

    expand(need, needed);
    expand(have, had);
    missing[0] = '\0';
    for (const char *at = needed; next_name(&at, name);)
        if (!text_lists(had, ',', name))
            add_name(missing, name);
    return missing[0];
}

bool isa_meets(const char *have, const char *need)
{
    return !isa_missing(need, have, (char[ISA_LIST_SIZE]){""});
}

const char *isa_level(const char *features)
{
    const char *name = "unknown";

    for (const struct isa_level *level = isa_levels; level->name; level++)
        if (isa_meets(features, level->name))
            name = level->name;
    return name;
}

const char *isa_next_level(const char *features)
{
    const char *own = isa_level(features);

    for (const struct isa_level *level = isa_levels; level->name && level[1].name; level++)
        if (text_equal(level->name, own) && isa_meets(level[1].name, own))
            return level[1].name;
    return NULL;
}

/* People write sse4.2, SSE4_2 and sse42. */
static size_t fold(const char *name, char folded[NAME_SIZE])
{
    size_t length = 0;

    for (; *name && length < NAME_SIZE - 1; name++)
        if (!strchr("._-", *name))
            folded[length++] = (char)tolower((unsigned char)*name);
    return length;
}

/* Levenshtein's, between the folded names. */
static size_t distance(const char *one, const char *other)
{
    char a[NAME_SIZE];
    char b[NAME_SIZE];
    size_t a_length = fold(one, a);
    size_t b_length = fold(other, b);
    size_t row[NAME_SIZE];

    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (a[i - 1] != b[j - 1]);
            size_t shifted = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;

            diagonal = row[j];
            row[j] = replaced < shifted ? replaced : shifted;
        }
    }
    return row[b_length];
}

struct isa_search {
    const char *typed;
    size_t distance;
    size_t count;
    const char *nearest[SUGGESTIONS_MAX];
};

static void consider(struct isa_search *search, const char *spelling, const char *name)
{
    size_t found = spelling ? distance(search->typed, spelling) : SIZE_MAX;

    if (found < search->distance)
        *search = (struct isa_search){.typed = search->typed, .distance = found};
    for (size_t i = 0; i < search->count; i++)
        if (text_equal(search->nearest[i], name))
            return;
    if (found == search->distance && search->count < SUGGESTIONS_MAX)
        search->nearest[search->count++] = name;
}

static int find_name(const char *typed, const char **name, struct error *error)
{
    struct isa_search search = {.typed = typed, .distance = NAME_SIZE};
    char nearest[SUGGESTIONS_MAX * (NAME_SIZE + 2)] = "";

    for (const struct isa_feature *feature = isa_features; feature->name; feature++) {
        consider(&search, feature->name, feature->name);
        consider(&search, feature->alias, feature->name);
    }
    for (const struct isa_level *level = isa_levels; level->name; level++)
        consider(&search, level->name, level->name);
    consider(&search, "x86-64-v1", "x86-64");
    consider(&search, "aarch64", "armv8-a");
    *name = search.nearest[0];
    if (search.distance == 0)
        return 0;
    for (size_t i = 0; i < search.count; i++)
        TEXT_APPEND(nearest, "%s%s", i ? ", " : "", search.nearest[i]);
    return fail(
        error, -EINVAL,
        "unknown CPU feature '%s' (nearest: %s): expected features or a level, such as avx2,fma or x86-64-v3",
        typed, nearest);
}

int isa_parse_need(const char *text, char need[ISA_LIST_SIZE], struct error *error)
{
    char typed[NAME_SIZE];

    need[0] = '\0';
    if (strcasecmp(text, "none") == 0)
        return 0;
    for (const char *at = text; next_name(&at, typed);) {
        const char *name = NULL;

        if (find_name(typed, &name, error) < 0)
            return -EINVAL;
        if (!add_name(need, name))
            return fail(error, -EINVAL, "too many CPU features; name a level instead");
    }
    if (!need[0])
        return fail(error, -EINVAL,
                    "bad value '%.100s': expected CPU features or a level, such as avx2,fma or x86-64-v3",
                    text);
    return 0;
}
