#include "common/config/app_profile_path.h"

#include <pwd.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/linux/prefix.h"

size_t app_profile_folders(char folders[APP_PROFILE_FOLDERS_MAX][PATH_MAX])
{
    const char *home = getenv("HOME");
    size_t count = prefix_path("share/prebench/profiles", folders[0], PATH_MAX) == 0;

    text_set(folders[count++], PATH_MAX, "/etc/prebench/profiles");
    count += prefix_path("etc/prebench/profiles", folders[count], PATH_MAX) == 0;
    if (!home || !home[0]) {
        const struct passwd *account = getpwuid(getuid());

        home = account ? account->pw_dir : NULL;
    }
    /* Not XDG_CONFIG_HOME: the daemon's helper would not see that variable. */
    return count + (home && text_format(folders[count], PATH_MAX, "%s/.config/prebench/profiles", home));
}

int app_profile_check_name(const char *name, struct error *error)
{
    char folders[APP_PROFILE_FOLDERS_MAX][PATH_MAX];
    char valid[600] = "auto, generic";

    if (text_equal(name, "auto") || text_equal(name, "generic"))
        return 0;
    size_t count = app_profile_folders(folders);

    for (size_t i = 0; i < count; i++) {
        AUTO_NAMES struct names names = {0};

        dir_list(AT_FDCWD, folders[i], &names);
        for (int at = 0; at < names.count; at++) {
            char *file = names.entry[at]->d_name;

            if (!text_ends_with(file, APP_PROFILE_SUFFIX))
                continue;
            file[strlen(file) - strlen(APP_PROFILE_SUFFIX)] = '\0';
            if (text_equal(file, name))
                return 0;
            TEXT_APPEND(valid, ", %s", file);
        }
    }
    return fail(error, -EINVAL, "bad value '%.60s': expected one of %s", name, valid);
}
