#include "watchdogd/helper/save_output.h"

#include <limits.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

enum { NAMES_TRIED = 1000 };

static int copy_range(int from, int to, int64_t offset, int64_t end)
{
    char chunk[64 * 1024];

    while (offset < end) {
        ssize_t got =
            pread(from, chunk, end - offset < (int64_t)sizeof(chunk) ? (size_t)(end - offset) : sizeof(chunk),
                  offset);
        int r = got < 0 ? errno_code() : file_write_all(to, chunk, (size_t)got);

        if (r < 0 || got == 0)
            return r;
        offset += got;
    }
    return 0;
}

static int copy_contents(int from, int to, const struct stat *status, int64_t limit_bytes)
{
    int64_t size = status->st_size;
    int r = copy_range(from, to, 0, size > limit_bytes ? limit_bytes / 2 : size);

    if (r == 0 && size > limit_bytes) {
        char gap[128];

        TEXT_FORMAT(gap, "\nprebench: %lld bytes are left out here (keep_limit)\n",
                    (long long)(size - limit_bytes / 2 * 2));
        r = file_write_all(to, gap, strlen(gap));
        if (r == 0)
            r = copy_range(from, to, size - limit_bytes / 2, size);
    }
    if (r == 0 && fsync(to) < 0)
        return errno_code();
    /* The copy is private until it has the original's group, so it is never open to more people. */
    if (fchown(to, (uid_t)-1, status->st_gid) == 0)
        fchmod(to, status->st_mode & 0666);
    futimens(to, (struct timespec[]){status->st_atim, status->st_mtim});
    return r;
}

/* A copy carries the original's time, which tells it from the copy of another job's file. */
static bool is_same_copy(const char *name, const char *draft)
{
    struct stat old;
    struct stat new;

    return lstat(name, &old) == 0 && lstat(draft, &new) == 0 &&
           old.st_size == new.st_size &&old.st_mtim.tv_sec == new.st_mtim.tv_sec &&old.st_mtim.tv_nsec ==
               new.st_mtim.tv_nsec;
}

/* Takes the name first, since not every file system has hard links or a rename that will not replace. */
static int give_name(const char *draft, const char *path, int64_t attempt, char *copy, size_t size)
{
    for (int nth = 1; nth <= NAMES_TRIED; nth++) {
        text_format(copy, size, "%s.attempt-%lld", path, (long long)attempt);
        if (nth > 1)
            text_append(copy, size, ".%d", nth);
        AUTO_CLOSE int fd = open(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

        if (fd < 0 && errno != EEXIST)
            return errno_code();
        if (fd >= 0 || is_same_copy(copy, draft))
            return rename(draft, copy) < 0 ? errno_code() : 0;
    }
    return -EEXIST;
}

int save_output(const char *path, const char *run, int64_t attempt, int64_t limit_bytes, char *copy,
                size_t size, struct error *error)
{
    struct stat status;
    AUTO_CLOSE int from = file_open_regular(AT_FDCWD, path, O_RDONLY, &status);
    char draft[PATH_MAX + 16];

    if (from < 0)
        return fail(error, from, "cannot read %s: %s", path, strerror(-from));
    /* Other jobs may be copying the same file, but a draft of this name was left by a helper that was killed.
     */
    TEXT_FORMAT(draft, "%s.%08x", path, (unsigned)hash_text(HASH_START, run));
    unlink(draft);
    AUTO_CLOSE int to = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int r = to < 0 ? errno_code() : copy_contents(from, to, &status, limit_bytes);

    if (r == 0)
        r = give_name(draft, path, attempt, copy, size);
    if (r < 0 && to >= 0)
        unlink(draft);
    return r < 0 ? fail(error, -EIO, "cannot copy %s: %s", path, strerror(-r)) : 0;
}
