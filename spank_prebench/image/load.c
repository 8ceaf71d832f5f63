/* Makes one image ready on this node. */
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/linux/podman.h"
#include "spank_prebench/image/storage.h"

/* The answer has the refusal already. */
enum { UNFIT = -ENOEXEC };

struct image_load {
    const struct image_request *request;
    const struct host *host;
    struct image_answer *answer;
    struct storage storage;
    int archive;  /* or -1 for a reference */
    char key[20]; /* of the archive as it is now */
    struct image_info info;
};

static double in_mib(int64_t bytes)
{
    return (double)bytes / (1 << 20);
}

/* No program can put a file's ctime back, so whatever writes to the archive changes its key. */
static void make_key(int archive, char key[20])
{
    struct stat s = {0};

    fstat(archive, &s);
    int64_t facts[] = {(int64_t)s.st_dev, (int64_t)s.st_ino, s.st_size,        s.st_mtim.tv_sec,
                       s.st_mtim.tv_nsec, s.st_ctim.tv_sec,  s.st_ctim.tv_nsec};

    text_format(key, 20, "%016" PRIx64, hash_bytes(HASH_START, facts, sizeof(facts)));
}

static void recall_archive(struct image_load *load)
{
    if (load->archive >= 0 && file_load_fields(load->storage.archives, load->key, STORAGE_NOTE_VERSION,
                                               image_info_fields, &load->info, NULL) < 0)
        load->info = (struct image_info){0};
}

/* Without the note, the next job only has to read the archive again. */
static void remember_archive(const struct image_load *load)
{
    AUTO_JSON json_t *note = fields_encode_version(image_info_fields, &load->info, STORAGE_NOTE_VERSION);
    char key[20];

    make_key(load->archive, key);
    if (text_equal(key, load->key))
        file_save_json(load->storage.archives, key, note, 0, NULL);
}

static int check_fit(struct image_load *load)
{
    return image_info_fit(&load->info, image_name(load->request->source), load->host, load->answer) ? 0
                                                                                                    : UNFIT;
}

static int check_size(const struct image_load *load, struct error *error)
{
    if (load->info.bytes > load->request->cache_bytes)
        return fail(error, -EFBIG, "it has %.1f MiB, and the site's image_cache allows %.1f MiB",
                    in_mib(load->info.bytes), in_mib(load->request->cache_bytes));
    return 0;
}

static int check_room(const struct image_load *load, struct error *error)
{
    struct statvfs disk;

    if (fstatvfs(load->storage.dir, &disk) == 0 && disk.f_blocks &&
        (uint64_t)load->info.bytes > (uint64_t)disk.f_bavail * disk.f_frsize)
        return fail(error, -ENOSPC, "it has %.1f MiB, and only %.1f MiB are free in %s",
                    in_mib(load->info.bytes), in_mib((int64_t)(disk.f_bavail * disk.f_frsize)),
                    load->storage.path);
    return 0;
}

/* Returns -ENOENT if the image is not in the storage. */
static int use_if_there(struct image_load *load, struct error *error)
{
    const char *name = load->archive < 0 ? load->request->source : load->info.id;

    if (!name[0])
        return -ENOENT;
    AUTO_CLOSE int lock = storage_lock(&load->storage, "use.lock", LOCK_SH, error);
    int r = lock < 0 ? lock : storage_inspect(&load->storage, name, &load->info, error);

    if (r < 0 || (r = check_fit(load)) < 0)
        return r;
    return lease_take(&load->storage, load->info.id, load->request->job_id, error);
}

/* Podman unpacks an archive into TMPDIR, and what a killed load leaves there would stay for ever. */
static int run_with_scratch(const struct image_load *load, struct spawn call, char **output,
                            struct error *error)
{
    char variable[PATH_MAX + 24];
    const char *scratch = variable + strlen("TMPDIR=");
    const char *const *empty = ARGV("rm", "-rf", "--", scratch);

    TEXT_FORMAT(variable, "TMPDIR=%s/scratch", load->storage.path);
    spawn_run(&(struct spawn){.argv = empty}, load->storage.deadline, NULL, NULL);
    call.variable = dir_make(scratch, 0700, NULL) == 0 ? variable : NULL;
    int r = spawn_run(&call, load->storage.deadline, output, error);

    spawn_run(&(struct spawn){.argv = empty}, DEADLINE(2), NULL, NULL);
    return r;
}

/* Both commands end their output with the image's id or its names. */
static int fetch(struct image_load *load, struct error *error)
{
    const char *source = load->request->source;
    AUTO_FREE char *output = NULL;
    /* `load` tries each layout in turn, and buries its complaint. But `pull` takes a colon for the start of a
     * tag. */
    bool piped = load->archive >= 0 && strchr(source, ':');
    const char *layout = load->info.oci ? "oci-archive:" : "docker-archive:";
    char target[IMAGE_SIZE + 32];

    TEXT_FORMAT(target, "%s%s", load->archive < 0 ? "" : layout, source);
    struct spawn call = {
        .argv = piped ? PODMAN("load", "--quiet") : PODMAN("pull", "--quiet", target),
        .input = piped && lseek(load->archive, 0, SEEK_SET) == 0 ? load->archive : 0,
        .grace_s = PODMAN_GRACE_S,
    };
    int r = run_with_scratch(load, call, &output, error);

    if (r < 0)
        return fail(error, r, "`podman %s` failed: %s", call.argv[1], error->text);
    char *name = text_trim(output);

    for (const char *at = name; *at; at++)
        if (strchr(" ,\n", *at))
            name = (char *)at + 1;
    return storage_inspect(&load->storage, name, &load->info, error);
}

/* A load takes the archive's names from whichever images had them. */
static void give_names_back(const struct image_load *load, const json_t *before, const json_t *image)
{
    const json_t *taken = json_object_get(image, "Names");

    for (size_t i = 0; i < json_array_size(before); i++) {
        const json_t *other = json_array_get(before, i);
        const char *id = json_text_at(other, "Id");

        for (size_t at = 0; at < json_array_size(taken) && !text_equal(id, load->info.id); at++) {
            const char *name = json_string_value(json_array_get(taken, at));

            if (name && names_include(json_object_get(other, "Names"), name) &&
                !storage_is_ours(&load->storage, other))
                storage_podman(&load->storage, PODMAN("tag", id, name), NULL, NULL);
        }
    }
}

/* From here on it can be evicted. */
static int make_ours(const struct image_load *load, const json_t *image, struct error *error)
{
    AUTO_JSON json_t *note =
        json_pack("{s:i, s:O?}", "version", STORAGE_NOTE_VERSION, "names", json_object_get(image, "Names"));
    char own[OWN_NAME_SIZE];

    storage_own_name(load->info.id, own);
    int r = storage_podman(&load->storage, PODMAN("tag", load->info.id, own), NULL, error);

    return r < 0 ? r : file_save_json(load->storage.images, load->info.id, note, 0, error);
}

static void take_back(const struct image_load *load)
{
    AUTO_JSON json_t *images = NULL;
    struct error ignored;

    if (storage_list(&load->storage, &images, &ignored) == 0 && storage_find(images, load->info.id))
        storage_remove(&load->storage, storage_find(images, load->info.id), &ignored);
}

/* Nothing is evicted for an image until it is in, and has passed. */
static int bring(struct image_load *load, struct error *error)
{
    AUTO_JSON json_t *before = NULL;
    AUTO_JSON json_t *after = NULL;
    struct error fault;
    int r = 0;

    if ((r = check_fit(load)) < 0 || (r = check_size(load, error)) < 0 || (r = check_room(load, error)) < 0 ||
        (r = storage_list(&load->storage, &before, error)) < 0 || (r = fetch(load, error)) < 0 ||
        (r = storage_list(&load->storage, &after, error)) < 0)
        return r;
    const json_t *image = storage_find(after, load->info.id);
    bool is_new = !storage_find(before, load->info.id);

    /* One of ours may have come again under another name. */
    if (is_new || storage_is_ours(&load->storage, storage_find(before, load->info.id)))
        r = make_ours(load, image, error);
    give_names_back(load, before, image);
    if (r < 0 || (r = check_fit(load)) < 0 || (is_new && (r = check_size(load, error)) < 0) ||
        (r = lease_take(&load->storage, load->info.id, load->request->job_id, error)) < 0) {
        if (is_new)
            take_back(load);
        return r;
    }
    load->answer->loaded = true;
    if (evict(&load->storage, load->request->cache_bytes, &fault) < 0)
        notices_add(&load->answer->notices, "image_cache", "", "no older image was evicted on %s: %s",
                    load->host->name, fault.text);
    return 0;
}

/* One job at a time, so those that start together find what the first has loaded. */
static int load_in_turn(struct image_load *load, struct error *error)
{
    double began_s = clock_steady_s();
    AUTO_CLOSE int lock = storage_lock(&load->storage, "load.lock", LOCK_EX, error);

    if (lock < 0)
        return lock;
    recall_archive(load);
    int r = use_if_there(load, error);

    /* An archive that was copied or touched still holds the same image. */
    if (r == -ENOENT && load->archive >= 0) {
        if ((r = archive_inspect(load->archive, &load->info, error)) < 0)
            return r;
        r = use_if_there(load, error);
    }
    if (r == -ENOENT)
        r = bring(load, error);
    if (r == 0 && load->archive >= 0)
        remember_archive(load);
    load->answer->load_s = clock_steady_s() - began_s;
    return r;
}

static int make_ready(struct image_load *load, struct deadline *deadline, struct error *error)
{
    struct stat status;
    int r = 0;

    if (image_is_archive(load->request->source)) {
        r = load->archive = file_open_regular(AT_FDCWD, load->request->source, O_RDONLY, &status);
        if (r < 0)
            return fail(error, r, "%s",
                        r == -EINVAL ? "it is not a file; make an archive with `podman save`" : strerror(-r));
        make_key(load->archive, load->key);
    }
    if ((r = storage_open(&load->storage, deadline, error)) < 0)
        return r;
    if (storage_is_on_network(&load->storage))
        notices_add(&load->answer->notices, "image_storage",
                    "Set rootless_storage_path in ~/.config/containers/storage.conf to a folder on the "
                    "node's own disk",
                    "Podman's storage is on a network file system, which it does not support: %s",
                    load->storage.path);
    if (load->request->rerun)
        drop_earlier_attempts(&load->storage, load->request->job_id);
    recall_archive(load);
    r = use_if_there(load, error);
    return r == -ENOENT ? load_in_turn(load, error) : r;
}

void image_load(const struct image_request *request, const struct host *host, struct deadline *deadline,
                struct image_answer *answer)
{
    struct image_load load = {
        request, host, answer, {.dir = -1, .images = -1, .archives = -1, .leases = -1}, .archive = -1};
    struct error error = {""};
    int r = make_ready(&load, deadline, &error);

    answer->bytes = load.info.bytes;
    if (r == 0)
        TEXT_SET(answer->id, load.info.id);
    else if (r != UNFIT || !notices_have(&answer->notices, "cpu_features"))
        image_refuse(answer, request, host->name, r, &error);
    storage_close(&load.storage);
    close_fd(&load.archive);
}
