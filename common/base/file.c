#include "common/base/file.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "common/base/text.h"

enum { JSON_FILE_MAX = 1 << 20, STALE_TRIES = 8 };

int file_open_regular(int dir, const char *path, int flags, struct stat *status)
{
    if (fstatat(dir, path, status, 0) < 0)
        return errno_code();
    if (!S_ISREG(status->st_mode))
        return -EINVAL;
    AUTO_CLOSE int fd = openat(dir, path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0 || fstat(fd, status) < 0)
        return errno_code();
    return S_ISREG(status->st_mode) ? take_fd(&fd) : -EINVAL;
}

bool file_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool path_leads_to(const char *path, const struct stat *file)
{
    struct stat status;

    return stat(path, &status) == 0 && file_is_same(&status, file);
}

int file_read_start(const char *path, char *buffer, size_t size)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, buffer, size - 1);

    buffer[length < 0 ? 0 : length] = '\0';
    return length < 0 ? errno_code() : (int)length;
}

char *file_read_in(const char *dir, const char *name, char *buffer, size_t size)
{
    char path[PATH_MAX];

    TEXT_FORMAT(path, "%s/%s", dir, name);
    file_read_start(path, buffer, size);
    return buffer;
}

int file_read_all(int fd, size_t max, char **data, size_t *length)
{
    AUTO_FREE char *buffer = NULL;
    size_t size = 0;
    size_t used = 0;

    for (;;) {
        if (used == size) {
            size = size ? 2 * size : 4096;
            char *larger = realloc(buffer, size + 1);

            if (!larger)
                return -ENOMEM;
            buffer = larger;
        }
        ssize_t got = read(fd, buffer + used, size - used);

        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return errno_code();
        used += got > 0 ? (size_t)got : 0;
        if (used > max)
            return -EFBIG;
    }
    buffer[used] = '\0';
    *data = buffer;
    *length = used;
    buffer = NULL;
    return 0;
}

int file_write_all(int fd, const void *data, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t wrote = write(fd, (const char *)data + done, length - done);

        if (wrote < 0 && errno != EINTR)
            return errno_code();
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return 0;
}

int file_in_memory(const void *data, size_t length)
{
    AUTO_CLOSE int fd = memfd_create("prebench", MFD_CLOEXEC);

    return fd < 0 || file_write_all(fd, data, length) < 0 || lseek(fd, 0, SEEK_SET) < 0 ? errno_code()
                                                                                        : take_fd(&fd);
}

int file_check_version(const json_t *object, int version, struct error *error)
{
    json_int_t found = json_integer_value(json_object_get(object, "version"));

    if (found < 1)
        return fail(error, -EBADMSG, "it has no format version");
    if (found > version)
        return fail(error, -EPROTONOSUPPORT, "it has format version %lld, and this release reads up to %d",
                    (long long)found, version);
    return 0;
}

int file_load_json(int dir, const char *name, int version, json_t **object, struct error *error)
{
    return file_load_json_within(dir, name, version, JSON_FILE_MAX, object, error);
}

/* On NFS, a reader loses a file that another node replaces. The name then leads to the new file. */
static int read_by_name(int dir, const char *name, size_t max, char **data, size_t *length)
{
    int r = -ESTALE;

    for (int i = 0; i < STALE_TRIES && r == -ESTALE; i++) {
        struct stat status;
        AUTO_CLOSE int fd = file_open_regular(dir, name, O_RDONLY, &status);

        r = fd < 0 ? fd : file_read_all(fd, max, data, length);
    }
    return r;
}

int file_load_json_within(int dir, const char *name, int version, size_t max, json_t **object,
                          struct error *error)
{
    AUTO_FREE char *data = NULL;
    size_t length = 0;
    json_error_t syntax;
    struct error cause;
    int r = read_by_name(dir, name, max, &data, &length);

    if (r < 0)
        return fail(error, r, "cannot read %s: %s", name, strerror(-r));
    AUTO_JSON json_t *loaded = json_loadb(data, length, 0, &syntax);

    if (!loaded)
        return fail(error, -EBADMSG, "%s is damaged: %s", name, syntax.text);
    r = file_check_version(loaded, version, &cause);
    if (r < 0)
        return fail(error, r, "cannot use %s: %s", name, cause.text);
    *object = json_incref(loaded);
    return 0;
}

int file_load_fields(int dir, const char *name, int version, const struct field *table, void *to,
                     struct error *error)
{
    AUTO_JSON json_t *object = NULL;
    struct error cause;
    int r = file_load_json(dir, name, version, &object, error);

    if (r == 0 && fields_decode(table, object, to, &cause) < 0)
        return fail(error, -EBADMSG, "%s is damaged: %s", name, cause.text);
    return r;
}

int file_replace(int dir, const char *path, const void *data, size_t length, int flags)
{
    char draft[PATH_MAX + 32];

    TEXT_FORMAT(draft, "%.*s.draft", (int)(basename(path) - path), path);
    if (flags & FILE_SOLE_WRITER)
        unlinkat(dir, draft, 0);
    else
        TEXT_APPEND(draft, "-%016" PRIx64, random_bits());
    int fd = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        return errno_code();
    int r = file_write_all(fd, data, length);

    if (r == 0 &&
        (((flags & FILE_PUBLIC) && fchmod(fd, 0644) < 0) || ((flags & FILE_DURABLE) && fsync(fd) < 0)))
        r = errno_code();
    /* NFS reports a full disk only here. */
    if (close(fd) < 0 && r == 0)
        r = errno_code();
    if (r == 0 && renameat(dir, draft, dir, path) < 0)
        r = errno_code();
    if (r < 0)
        unlinkat(dir, draft, 0);
    else if (flags & FILE_DURABLE)
        fsync(dir);
    return r;
}

int file_save_json(int dir, const char *name, const json_t *object, int flags, struct error *error)
{
    return file_save_json_within(dir, name, object, JSON_FILE_MAX, flags, error);
}

int file_save_json_within(int dir, const char *name, const json_t *object, size_t max, int flags,
                          struct error *error)
{
    AUTO_FREE char *data = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(15));

    if (!data)
        return fail_memory(error);
    if (strlen(data) > max)
        return fail(error, -EFBIG, "cannot write %s: it would be past the limit of %zu bytes", name, max);
    int r = file_replace(dir, name, data, strlen(data), flags);

    return r < 0 ? fail(error, r, "cannot write %s: %s", name, strerror(-r)) : 0;
}

double file_changed_s(int dir, const char *name, double otherwise)
{
    struct stat status;

    if (fstatat(dir, name, &status, 0) < 0)
        return otherwise;
    return (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
}

void fill_standard_descriptors(void)
{
    int fd = 0;

    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    close_fd(&fd);
}

static int make_one(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0)
        return chmod(path, mode);
    return errno == EEXIST ? 0 : -1;
}

int dir_make(const char *path, mode_t mode, struct error *error)
{
    char part[PATH_MAX];

    if (!path[0] || !TEXT_FORMAT(part, "%s", path))
        return fail(error, -EINVAL, "'%s' cannot be a folder's name", path);
    for (char *slash = strchr(part + 1, '/'); slash && slash[1]; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (make_one(part, 0755) < 0)
            return fail_errno(error, "cannot make the folder %s", part);
        *slash = '/';
    }
    return make_one(path, mode) < 0 ? fail_errno(error, "cannot make the folder %s", path) : 0;
}

int dir_open(int dir, const char *name, bool create, struct error *error)
{
    int fd = openat(dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0 && errno == ENOENT && create && (mkdirat(dir, name, 0700) == 0 || errno == EEXIST))
        fd = openat(dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? fail_errno(error, "cannot open the folder %s", name) : fd;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

int dir_list(int dir, const char *path, struct names *names)
{
    *names = (struct names){0};
    int count = scandirat(dir, path, &names->entry, is_visible, versionsort);

    if (count < 0)
        return errno_code();
    names->count = count;
    return 0;
}

void names_free(struct names *names)
{
    for (int i = 0; i < names->count; i++)
        free(names->entry[i]);
    free(names->entry);
    *names = (struct names){0};
}
