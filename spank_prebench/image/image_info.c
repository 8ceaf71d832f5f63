#include "spank_prebench/image/image_info.h"

#include <string.h>

#include "common/base/text.h"

const struct field image_info_fields[] = {
    FIELDS(struct image_info, id, bytes, architecture, variant, require),
    {0},
};

void image_info_set_id(struct image_info *info, const char *text)
{
    const char *name = basename(text);
    const char *digits = strchr(name, ':') ? strchr(name, ':') + 1 : name;
    size_t length = strspn(digits, "0123456789abcdef");

    text_set_bytes(info->id, sizeof(info->id), digits, length == IMAGE_ID_SIZE - 1 ? length : 0);
}

/* Images name architectures as Go does. On a machine that is not listed, nothing is refused. */
static bool is_native(const char *architecture, const char *machine)
{
    static const struct {
        const char *machine;
        const char *runs[4];
    } machines[] = {
        {"x86_64", {"amd64", "386", "x86_64"}},
        {"aarch64", {"arm64", "arm", "aarch64"}},
        {"ppc64le", {"ppc64le"}},
        {"riscv64", {"riscv64"}},
    };

    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (text_equal(machines[i].machine, machine))
            return !architecture[0] || text_index(machines[i].runs, architecture) >= 0;
    return true;
}

bool image_info_fit(const struct image_info *info, const char *name, const struct host *host,
                    struct image_answer *answer)
{
    static const char *const levels[] = {"v2", "v3", "v4", NULL};
    static const char advice[] =
        "Choose nodes that can run it (--constraint, --partition or --exclude), or another image";
    char need[ISA_LIST_SIZE] = "";
    struct error error;

    if (!is_native(info->architecture, host->machine)) {
        notices_add(&answer->notices, "cpu_features", advice, "%s is built for %s, and %s is %s", name,
                    info->architecture, host->name, host->machine);
        answer->id[0] = '\0';
        return false;
    }
    if (info->require[0] && isa_parse_need(info->require, need, &error) < 0) {
        need[0] = '\0';
        if (!notices_have(&answer->notices, "image_label"))
            notices_add(&answer->notices, "image_label", "",
                        "the label " REQUIRE_LABEL " of %s is ignored: %s", name, error.text);
    }
    if (text_equal(info->architecture, "amd64") && text_index(levels, info->variant) >= 0)
        TEXT_APPEND(need, "%sx86-64-%s", need[0] ? "," : "", info->variant);
    if (!isa_missing(need, host->features, answer->missing))
        return true;
    notices_add(&answer->notices, "cpu_features", advice, "%s (%s) lacks %s; %s needs %s", host->name,
                isa_level(host->features), answer->missing, name, need);
    answer->id[0] = '\0';
    return false;
}
