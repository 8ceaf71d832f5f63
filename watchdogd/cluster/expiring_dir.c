#include "watchdogd/cluster/expiring_dir.h"

#include "common/base/file.h"
#include "common/base/text.h"

/* Enough to remove folders faster than they are made, at a cost that does not grow with their number. */
enum { DIRS_TRIED = 32 };

static void remove_dir(int parent, const char *name)
{
    AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : fdopendir(fd);

    if (!dir)
        return;
    take_fd(&fd);
    for (const struct dirent *entry = NULL; (entry = readdir(dir));)
        unlinkat(dirfd(dir), entry->d_name, 0);
    unlinkat(parent, name, AT_REMOVEDIR);
}

/* Both times are the file server's, so a node whose clock is wrong throws nothing away. */
static void prune(int parent, const char *newest, double keep_s)
{
    AUTO_NAMES struct names names = {0};
    double now = file_changed_s(parent, newest, 0);

    if (!now || dir_list(parent, ".", &names) < 0)
        return;
    uint64_t first = random_bits() >> 1;

    for (int i = 0; i < names.count && i < DIRS_TRIED; i++) {
        const char *name = names.entry[(first + i) % names.count]->d_name;

        if (now - file_changed_s(parent, name, now) > keep_s)
            remove_dir(parent, name);
    }
}

int expiring_dir_open(int parent, const char *name, double keep_s, struct error *error)
{
    if (mkdirat(parent, name, 0700) == 0)
        prune(parent, name, keep_s);
    else if (errno != EEXIST)
        return fail_errno(error, "cannot make the folder %s", name);
    return dir_open(parent, name, false, error);
}
