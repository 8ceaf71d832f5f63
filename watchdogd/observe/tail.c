#include "watchdogd/observe/tail.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

#include "common/base/file.h"
#include "common/base/text.h"

enum { CHUNK = 32 * 1024 };

bool tail_is(const struct tail *tail, const struct stat *status)
{
    return tail->inode == status->st_ino && tail->device == status->st_dev;
}

static void remember_last(struct tail *tail, int fd)
{
    size_t length = tail->offset < (int64_t)sizeof(tail->last) ? (size_t)tail->offset : sizeof(tail->last);
    ssize_t got = pread(fd, tail->last, length, tail->offset - (int64_t)length);

    tail->last_length = got == (ssize_t)length ? length : 0;
}

/* The bytes decide, not the inode: an editor or rsync replaces a file with a longer copy of itself. */
static bool continues(const struct tail *tail, int fd, const struct stat *status)
{
    char now[sizeof(tail->last)];
    size_t length = tail->last_length;

    return status->st_size >= tail->offset &&
           pread(fd, now, length, tail->offset - (int64_t)length) == (ssize_t)length &&
           memcmp(now, tail->last, length) == 0;
}

static int read_up_to(struct tail *tail, int fd, int64_t end, const struct tail_sink *sink)
{
    if (tail->offset >= end)
        return 0;
    /* On the stack all of it would be touched, however little there is to read. */
    AUTO_FREE char *chunk = malloc(end - tail->offset < CHUNK ? (size_t)(end - tail->offset) : CHUNK);

    if (!chunk)
        return -ENOMEM;
    while (tail->offset < end) {
        if (tail->offset >= tail->own_from && tail->offset < tail->own_to) {
            tail->offset = tail->own_to;
            continue;
        }
        int64_t stop = tail->offset < tail->own_from && tail->own_from < end ? tail->own_from : end;
        ssize_t got = pread(fd, chunk, stop - tail->offset < CHUNK ? (size_t)(stop - tail->offset) : CHUNK,
                            tail->offset);

        if (got <= 0)
            return got < 0 ? errno_code() : 0;
        sink->bytes(sink->context, chunk, (size_t)got);
        tail->offset += got;
    }
    return 0;
}

static int64_t read_change(struct tail *tail, int fd, const struct stat *status, int64_t budget,
                           const struct tail_sink *sink)
{
    int r = 0;

    if (!tail->inode &&
        (double)status->st_mtim.tv_sec + (double)status->st_mtim.tv_nsec / 1e9 < tail->stale_before)
        tail->offset = status->st_size;
    if (!continues(tail, fd, status)) {
        tail->offset = tail->own_from = tail->own_to = 0;
        sink->restart(sink->context);
    }
    tail->device = status->st_dev;
    tail->inode = status->st_ino;
    int64_t own = tail->offset < tail->own_to ? tail->own_to - tail->own_from : 0;
    int64_t grown = status->st_size - tail->offset - own;

    /* The start says which program writes it, and the end how that is doing now. */
    if (grown > budget) {
        r = read_up_to(tail, fd, tail->offset + budget / 2, sink);
        sink->skip(sink->context, status->st_size - budget / 2 - tail->offset);
        tail->offset = status->st_size - budget / 2;
    }
    if (r == 0)
        r = read_up_to(tail, fd, status->st_size, sink);
    remember_last(tail, fd);
    return r < 0 ? r : grown > 0 ? grown : 0;
}

/* Holding a file lets us read its end after the job has moved or deleted it. On a file server it would keep
 * the job from removing its folder, and there opening afresh is what fetches new data. */
static bool is_on_local_disk(int fd)
{
    static const unsigned long types[] = {EXT4_SUPER_MAGIC, 0x58465342 /* XFS */, BTRFS_SUPER_MAGIC,
                                          TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC};
    struct statfs system;

    if (fstatfs(fd, &system) == 0)
        for (size_t i = 0; i < COUNT_OF(types); i++)
            if ((unsigned long)system.f_type == types[i])
                return true;
    return false;
}

void tail_release(struct tail *tail, bool always)
{
    struct stat status;

    if (tail->held && (always || (fstat(tail->held, &status) == 0 && !status.st_nlink))) {
        close(tail->held);
        tail->held = 0;
    }
}

int64_t tail_read(struct tail *tail, int64_t budget, const struct tail_sink *sink)
{
    struct stat status;
    struct stat held_status;

    if (tail->held && stat(tail->path, &status) == 0 && tail_is(tail, &status))
        return read_change(tail, tail->held, &status, budget, sink);
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, tail->path, O_RDONLY, &status);
    int64_t before = 0;

    if (tail->held && (fd < 0 || !tail_is(tail, &status)) && fstat(tail->held, &held_status) == 0) {
        before = read_change(tail, tail->held, &held_status, budget, sink);
        if (fd == -ENOENT)
            return before;
        tail_release(tail, true);
    }
    if (fd < 0)
        return fd;
    int64_t grown = read_change(tail, fd, &status, budget, sink);

    if (!tail->held && is_on_local_disk(fd))
        tail->held = take_fd(&fd);
    return grown < 0 || before < 0 ? grown : grown + before;
}

int tail_append(struct tail *tail, const char *line)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, tail->path, O_RDWR | O_APPEND, &status);
    char last = '\n';
    char text[4096];

    if (fd < 0)
        return fd;
    if (status.st_size > 0 && pread(fd, &last, 1, status.st_size - 1) < 0)
        return errno_code();
    TEXT_FORMAT(text, "%s%.4000s\n", last == '\n' ? "" : "\n", line);
    int r = file_write_all(fd, text, strlen(text));

    if (r < 0)
        return r;
    int64_t end = lseek(fd, 0, SEEK_CUR);

    if (tail->own_to != end - (int64_t)strlen(text) || tail->own_to <= tail->offset)
        tail->own_from = end - (int64_t)strlen(text);
    tail->own_to = end;
    return 0;
}
