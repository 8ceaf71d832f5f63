#include "common/linux/prefix.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

#include "common/base/error.h"
#include "common/base/text.h"

int prefix_path(const char *relative, char *path, size_t size)
{
    static const char *const homes[] = {"/bin", "/sbin", "/lib/slurm", "/libexec/prebench"};
    char self[PATH_MAX] = "";
    Dl_info library;
    bool is_plugin = dladdr(homes, &library) && library.dli_fname && text_ends_with(library.dli_fname, ".so");

    if (is_plugin)
        TEXT_FORMAT(self, "%s", library.dli_fname);
    else if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
        return errno_code();
    char *slash = strrchr(self, '/');

    if (!slash)
        return -ENOENT;
    *slash = '\0';
    /* `make install` leaves this link beside a plugin that it puts into Slurm's own folder. */
    if (is_plugin && text_format(path, size, "%s/spank_prebench.prefix/%s", self, relative) &&
        access(path, F_OK) == 0)
        return 0;
    for (size_t i = 0; i < COUNT_OF(homes); i++)
        if (text_ends_with(self, homes[i])) {
            self[strlen(self) - strlen(homes[i])] = '\0';
            return text_format(path, size, "%s/%s", self, relative) ? 0 : -ENAMETOOLONG;
        }
    return -ENOENT;
}
