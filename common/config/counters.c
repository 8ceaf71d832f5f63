#include "common/config/counters.h"

#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/config/app_profile.h"

static void add_counters_of(const char *folder, const char *file, json_t *known)
{
    CLEANUP(app_profile_free) struct app_profile profile = {0};
    struct error ignored;
    char path[PATH_MAX];

    if (!text_ends_with(file, APP_PROFILE_SUFFIX) || !TEXT_FORMAT(path, "%s/%s", folder, file))
        return;
    /* A faulty profile is for `prebench check` to name. */
    app_profile_load(&profile, path, true, NULL, &ignored);
    for (size_t i = 0; i < profile.counter_count; i++)
        json_object_set_new(known, profile.variables[profile.counters[i].value], json_true());
}

int counters_check_name(const char *name, struct error *error)
{
    /* For the user's own pattern, and for a program without a profile. */
    AUTO_JSON json_t *known = json_pack("{s:b, s:b}", "progress", true, "new_line", true);
    char folders[APP_PROFILE_FOLDERS_MAX][PATH_MAX];
    size_t count = app_profile_folders(folders);
    char valid[600] = "";

    for (size_t i = 0; i < count; i++) {
        AUTO_NAMES struct names names = {0};

        dir_list(AT_FDCWD, folders[i], &names);
        for (int at = 0; at < names.count; at++)
            add_counters_of(folders[i], names.entry[at]->d_name, known);
    }
    if (json_object_get(known, name))
        return 0;
    for (void *at = json_object_iter(known); at; at = json_object_iter_next(known, at))
        TEXT_APPEND(valid, "%s%s", valid[0] ? ", " : "", json_object_iter_key(at));
    return fail(error, -EINVAL, "no program counts '%s': expected one of %s", name, valid);
}
