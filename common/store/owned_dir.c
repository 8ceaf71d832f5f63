#include "common/store/owned_dir.h"

#include <inttypes.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"

static int open_owned(int root, const char *name, uid_t owner)
{
    AUTO_CLOSE int fd = openat(root, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;

    if (fd < 0)
        return errno == EACCES || errno == ENOTDIR || errno == ELOOP ? -ENOENT : errno_code();
    if (fstat(fd, &status) < 0)
        return errno_code();
    return status.st_uid == owner && !(status.st_mode & 022) ? take_fd(&fd) : -ENOENT;
}

int owned_dir_find(int root, const char *usual, uid_t owner)
{
    AUTO_NAMES struct names names = {0};
    int fd = open_owned(root, usual, owner);

    if (fd != -ENOENT)
        return fd;
    int r = dir_list(root, ".", &names);

    for (int i = 0; i < names.count && fd == -ENOENT; i++) {
        const char *suffix = text_after(names.entry[i]->d_name, usual);

        if (suffix && suffix[0] == '.')
            fd = open_owned(root, names.entry[i]->d_name, owner);
    }
    return r < 0 ? r : fd;
}

int make_with_mode(int dir, const char *name, mode_t mode)
{
    mode_t mask = umask(0);
    int r = mkdirat(dir, name, mode) < 0 && errno != EEXIST ? errno_code() : 0;

    umask(mask);
    return r;
}

static int make_and_find(int root, const char *name, const char *usual, mode_t mode)
{
    int r = make_with_mode(root, name, mode);

    return r < 0 ? r : owned_dir_find(root, usual, geteuid());
}

int owned_dir_make(int root, const char *usual, mode_t mode)
{
    char other[256];
    int fd = owned_dir_find(root, usual, geteuid());

    if (fd != -ENOENT || (fd = make_and_find(root, usual, usual, mode)) != -ENOENT)
        return fd;
    TEXT_FORMAT(other, "%s.%.0f-%016" PRIx64, usual, clock_unix_s() * 1e6, random_bits());
    if ((fd = make_and_find(root, other, usual, mode)) != -ENOENT)
        return fd;
    /* The file system maps our id to another, as NFS does for root. */
    unlinkat(root, other, AT_REMOVEDIR);
    return -EPERM;
}
