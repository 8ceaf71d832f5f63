#include "watchdogd/helper/save_output.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "common/base/file.h"
#include "common/base/text.h"

enum { NAMES_TRIED = 1000, CHUNK_BYTES = 64 * 1024, CHECK_EVERY_BYTES = 1024 * 1024 };

struct transfer {
    int from, to;
    int64_t expected_bytes; /* of data, without the holes */
    int64_t written_bytes;
    int64_t next_check_bytes;
};

/* Other jobs write to this disk, so a copy must leave as much free as it takes. The check is repeated during
 * the copy, because the tasks of an array are often copied at the same time. */
static bool has_room(struct transfer *transfer)
{
    int64_t written = transfer->written_bytes;
    int64_t whole = MAX(transfer->expected_bytes, written);
    struct statvfs disk;

    if (written < transfer->next_check_bytes)
        return true;
    transfer->next_check_bytes = written + CHECK_EVERY_BYTES;
    /* Some FUSE file systems give no size. */
    return fstatvfs(transfer->to, &disk) < 0 || disk.f_blocks == 0 ||
           (double)disk.f_bavail * (double)disk.f_frsize >= (double)(2 * whole - written);
}

/* Copies a range to `shift` bytes further on. Some file systems, such as NFS 3, do not tell of holes, so a
 * chunk of zeros counts as one. */
static int copy_data(struct transfer *transfer, int64_t offset, int64_t end, int64_t shift)
{
    static const char zeros[CHUNK_BYTES];
    char chunk[CHUNK_BYTES];
    int r = 0;

    for (ssize_t got; r == 0 && offset < end; offset += got) {
        got = pread(transfer->from, chunk, (size_t)MIN(end - offset, CHUNK_BYTES), offset);
        if (got <= 0)
            return got < 0 ? errno_code() : 0;
        if (memcmp(chunk, zeros, (size_t)got) == 0)
            continue;
        if (!has_room(transfer))
            return -ENOSPC;
        if (lseek(transfer->to, offset + shift, SEEK_SET) < 0)
            return errno_code();
        r = file_write_all(transfer->to, chunk, (size_t)got);
        transfer->written_bytes += got;
    }
    return r;
}

/* Appends a range to the copy, with its holes. */
static int copy_range(struct transfer *transfer, int64_t offset, int64_t end)
{
    int64_t shift = lseek(transfer->to, 0, SEEK_END) - offset;
    int r = 0;

    while (r == 0 && offset < end) {
        int64_t data = lseek(transfer->from, offset, SEEK_DATA);

        if (data < 0 && errno == ENXIO)
            break;
        data = MAX(data, offset);
        int64_t hole = lseek(transfer->from, data, SEEK_HOLE);

        offset = hole > data ? MIN(hole, end) : end;
        r = copy_data(transfer, data, offset, shift);
    }
    if (r == 0 && (ftruncate(transfer->to, end + shift) < 0 || lseek(transfer->to, 0, SEEK_END) < 0))
        return errno_code();
    return r;
}

static int copy_contents(int from, int to, const struct stat *status, int64_t limit_bytes)
{
    int64_t size = status->st_size;
    struct transfer transfer = {from, to,
                                .expected_bytes = MIN(status->st_blocks * 512, MIN(size, limit_bytes))};
    int r = copy_range(&transfer, 0, size > limit_bytes ? limit_bytes / 2 : size);

    if (r == 0 && size > limit_bytes) {
        char gap[128];

        TEXT_FORMAT(gap, "\nprebench: %lld bytes are left out here (keep_limit)\n",
                    (long long)(size - limit_bytes / 2 * 2));
        r = file_write_all(to, gap, strlen(gap));
        if (r == 0)
            r = copy_range(&transfer, size - limit_bytes / 2, size);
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
    struct stat a;
    struct stat b;

    return lstat(name, &a) == 0 && lstat(draft, &b) == 0 && a.st_size == b.st_size &&
           a.st_mtim.tv_sec == b.st_mtim.tv_sec && a.st_mtim.tv_nsec == b.st_mtim.tv_nsec;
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
    if (r == -ENOSPC)
        return fail(error, r,
                    "cannot copy %s: the disk has too little free space (a copy may use half of it)", path);
    return r < 0 ? fail(error, -EIO, "cannot copy %s: %s", path, strerror(-r)) : 0;
}
