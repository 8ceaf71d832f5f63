#include "spank_prebench/image/storage.h"

#include <string.h>
#include <sys/file.h>
#include <sys/vfs.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/linux/podman.h"

enum { NAMES_MAX = 60 };

void storage_own_name(const char *id, char name[OWN_NAME_SIZE])
{
    text_format(name, OWN_NAME_SIZE, OWN_NAME "%.12s", id);
}

int storage_podman(const struct storage *storage, const char *const *arguments, char **output,
                   struct error *error)
{
    return spawn_run(&(struct spawn){.argv = arguments, .grace_s = PODMAN_GRACE_S}, storage->deadline, output,
                     error);
}

int storage_open(struct storage *storage, struct deadline *deadline, struct error *error)
{
    AUTO_FREE char *root = NULL;

    *storage = (struct storage){deadline, .dir = -1, .images = -1, .archives = -1, .leases = -1};
    /* `podman info` asks the package manager, and takes several times as long. */
    const char *const *ask = geteuid() ? PODMAN("unshare", "/bin/sh", "-c", "echo \"$CONTAINERS_GRAPHROOT\"")
                                       : PODMAN("info", "--format", "{{.Store.GraphRoot}}");
    int r = storage_podman(storage, ask, &root, error);

    if (r == -ECHILD) {
        free(root);
        root = NULL;
        podman_revive(ask, 1);
        r = storage_podman(storage, ask, &root, error);
    }
    if (r == -ENOENT)
        return fail(error, r, "there is no podman in the job's PATH");
    if (r < 0)
        return fail(error, r, "Podman does not work there: %s", error->text);
    if (text_trim(root)[0] != '/' || !TEXT_FORMAT(storage->path, "%s/prebench", text_trim(root)))
        return fail(error, -EBADMSG, "Podman did not say where its storage is");
    if ((r = dir_make(storage->path, 0700, error)) < 0 ||
        (r = storage->dir = dir_open(AT_FDCWD, storage->path, false, error)) < 0 ||
        (r = storage->images = dir_open(storage->dir, "images", true, error)) < 0 ||
        (r = storage->archives = dir_open(storage->dir, "archives", true, error)) < 0 ||
        (r = storage->leases = dir_open(storage->dir, "leases", true, error)) < 0)
        return r;
    return 0;
}

void storage_close(struct storage *storage)
{
    close_fd(&storage->dir);
    close_fd(&storage->images);
    close_fd(&storage->archives);
    close_fd(&storage->leases);
}

bool storage_is_on_network(const struct storage *storage)
{
    /* NFS, Lustre, GPFS, BeeGFS, CephFS, PanFS, and SMB twice. */
    static const uint32_t kinds[] = {0x6969,     0x0bd00bd0, 0x47504653, 0x19830326,
                                     0x00c36400, 0xaad7aaea, 0xff534d42, 0xfe534d42};
    struct statfs status = {0};

    fstatfs(storage->dir, &status);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((uint32_t)status.f_type == kinds[i])
            return true;
    return false;
}

int storage_lock(const struct storage *storage, const char *name, int mode, struct error *error)
{
    AUTO_CLOSE int fd = openat(storage->dir, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0)
        return fail_errno(error, "cannot open %s/%s", storage->path, name);
    while (flock(fd, mode | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK)
            return fail_errno(error, "cannot lock %s/%s", storage->path, name);
        if (!deadline_nap(storage->deadline))
            return fail(error, -ETIMEDOUT, "another job is still loading an image");
    }
    return take_fd(&fd);
}

static int ask_for_list(const struct storage *storage, const char *const *arguments, json_t **list,
                        struct error *error)
{
    AUTO_FREE char *output = NULL;
    int r = storage_podman(storage, arguments, &output, error);
    AUTO_JSON json_t *loaded = r < 0 ? NULL : json_loads(output, 0, NULL);

    if (r == 0 && !json_is_array(loaded))
        return fail(error, -EBADMSG, "the answer of `podman %s` is not a JSON list", arguments[1]);
    *list = json_incref(loaded);
    return r;
}

int storage_inspect(const struct storage *storage, const char *name, struct image_info *info,
                    struct error *error)
{
    AUTO_JSON json_t *found = NULL;
    int r = ask_for_list(storage, PODMAN("image", "inspect", name), &found, error);
    const json_t *image = json_array_get(found, 0);

    if (r < 0)
        return r == -ECHILD ? -ENOENT : r;
    image_info_set_id(info, json_text_at(image, "Id"));
    info->bytes = json_integer_value(json_object_get(image, "Size"));
    TEXT_SET(info->architecture, json_text_at(image, "Architecture"));
    TEXT_SET(info->require, json_text_at(json_object_get(image, "Labels"), REQUIRE_LABEL));
    return info->id[0] ? 0 : fail(error, -EBADMSG, "Podman gives no id for %s", name);
}

int storage_list(const struct storage *storage, json_t **images, struct error *error)
{
    AUTO_JSON json_t *rows = NULL;
    int r = ask_for_list(storage, PODMAN("images", "--all", "--format", "json"), &rows, error);

    if (r < 0)
        return r;
    /* Podman lists an image once for each of its names. */
    *images = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!storage_find(*images, json_text_at(json_array_get(rows, i), "Id")))
            json_array_append(*images, json_array_get(rows, i));
    return 0;
}

const json_t *storage_find(const json_t *images, const char *id)
{
    for (size_t i = 0; i < json_array_size(images); i++)
        if (text_equal(json_text_at(json_array_get(images, i), "Id"), id))
            return json_array_get(images, i);
    return NULL;
}

static const char *name_at(const json_t *names, size_t at)
{
    const char *name = json_string_value(json_array_get(names, at));

    return name ? name : "";
}

bool names_include(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (text_equal(name_at(names, i), name))
            return true;
    return false;
}

bool storage_is_ours(const struct storage *storage, const json_t *image)
{
    const json_t *names = json_object_get(image, "Names");
    AUTO_JSON json_t *note = NULL;
    char own[OWN_NAME_SIZE];

    storage_own_name(json_text_at(image, "Id"), own);
    if (!names_include(names, own) || json_is_true(json_object_get(image, "ReadOnly")))
        return false;
    /* Without its note, every name may be the user's. */
    file_load_json(storage->images, json_text_at(image, "Id"), STORAGE_NOTE_VERSION, &note, NULL);
    for (size_t i = 0; i < json_array_size(names); i++)
        if (!text_equal(name_at(names, i), own) &&
            !names_include(json_object_get(note, "names"), name_at(names, i)))
            return false;
    return true;
}

/* Name by name, since --force would remove containers too. Ours goes last, so an image that stays is still
 * ours. */
int storage_remove(const struct storage *storage, const json_t *image, struct error *error)
{
    const json_t *names = json_object_get(image, "Names");
    const char *id = json_text_at(image, "Id");
    const char *arguments[NAMES_MAX + 5] = {"podman", "rmi"};
    char own[OWN_NAME_SIZE];
    size_t count = 2;

    storage_own_name(id, own);
    for (size_t i = 0; i < json_array_size(names) && i < NAMES_MAX; i++)
        if (!text_equal(name_at(names, i), own))
            arguments[count++] = name_at(names, i);
    if (count == 2 || names_include(names, own))
        arguments[count++] = id;
    /* Or else a nameless image of the user's goes with the one that was built on it. */
    arguments[count] = "--no-prune";
    int r = storage_podman(storage, arguments, NULL, error);

    arguments[count] = NULL;
    if (r == -ECHILD && strstr(error->text, "unknown flag"))
        r = storage_podman(storage, arguments, NULL, error);
    if (r == 0)
        unlinkat(storage->images, id, 0);
    return r;
}
