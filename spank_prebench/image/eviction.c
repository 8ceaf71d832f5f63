/* Which images are in use, and making room among those that we loaded. */
#include <string.h>
#include <sys/file.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/linux/podman.h"
#include "common/slurm/client.h"
#include "spank_prebench/image/storage.h"

/* Only with this many leases is the controller asked which of them have lapsed, unless there is a load. */
enum { LEASES_BETWEEN_TIDYING = 512 };

struct evictable {
    const json_t *image;
    double used;
};

static bool job_lives(const char *jobs, const char *id)
{
    char number[32];

    TEXT_FORMAT(number, "%lld", strtoll(id, NULL, 10));
    return text_lists(jobs, '\n', number);
}

/* `leases` must be older than `jobs`, or a job that has just begun would lose its lease. */
static void drop_lapsed(const struct storage *storage, const struct names *leases, const char *jobs)
{
    for (int i = 0; i < leases->count; i++) {
        const char *dot = strchr(leases->entry[i]->d_name, '.');

        if (!dot || !job_lives(jobs, dot + 1))
            unlinkat(storage->leases, leases->entry[i]->d_name, 0);
    }
}

int lease_take(const struct storage *storage, const char *id, int64_t job_id, struct error *error)
{
    AUTO_NAMES struct names leases = {0};
    AUTO_FREE char *jobs = NULL;
    struct error ignored;
    char name[IMAGE_ID_SIZE + 24];

    dir_list(storage->leases, ".", &leases);
    if (leases.count >= LEASES_BETWEEN_TIDYING &&
        slurm_list_unfinished(storage->deadline, &jobs, &ignored) >= 0)
        drop_lapsed(storage, &leases, jobs);
    TEXT_FORMAT(name, "%s.%lld", id, (long long)job_id);
    AUTO_CLOSE int fd = openat(storage->leases, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0)
        return fail_errno(error, "cannot write in %s", storage->path);
    utimensat(storage->images, id, NULL, 0);
    return 0;
}

static bool is_leased(const struct names *leases, const char *id)
{
    for (int i = 0; i < leases->count; i++)
        if (text_after(leases->entry[i]->d_name, id))
            return true;
    return false;
}

/* The containers that jobs with an image have started. */
static int list_containers(const struct storage *storage, json_t **list, struct error *error)
{
    AUTO_FREE char *output = NULL;
    const char *filter = "--filter=label=" STEP_LABEL;
    int r = storage_podman(storage, PODMAN("ps", "--all", filter, "--format=json"), &output, error);

    *list = r < 0 ? NULL : json_loads(output, 0, NULL);
    return r;
}

static const char *step_of(const json_t *container)
{
    return json_text_at(json_object_get(container, "Labels"), STEP_LABEL);
}

/* A container of another image than the job's may hold what its user wants to keep. */
static void drop_container(const struct storage *storage, const json_t *container)
{
    struct error ignored;

    if (text_equal(json_text_at(container, "ImageID"),
                   json_text_at(json_object_get(container, "Labels"), IMAGE_LABEL)))
        storage_podman(storage, PODMAN("rm", "--force", json_text_at(container, "Id")), NULL, &ignored);
}

void drop_earlier_attempts(const struct storage *storage, int64_t job_id)
{
    AUTO_JSON json_t *containers = NULL;
    struct error ignored;

    list_containers(storage, &containers, &ignored);
    for (size_t i = 0; i < json_array_size(containers); i++)
        if (strtoll(step_of(json_array_get(containers, i)), NULL, 10) == job_id)
            drop_container(storage, json_array_get(containers, i));
}

/* A step's containers are removed when it ends, unless the node or its daemon was down. */
static int drop_ended_jobs(const struct storage *storage, struct error *error)
{
    AUTO_NAMES struct names leases = {0};
    AUTO_JSON json_t *containers = NULL;
    AUTO_FREE char *jobs = NULL;

    dir_list(storage->leases, ".", &leases);
    int r = list_containers(storage, &containers, error);

    if (r < 0)
        return r;
    if ((r = slurm_list_unfinished(storage->deadline, &jobs, error)) < 0)
        return fail(error, r, "cannot tell which jobs are running: %s", error->text);
    for (size_t i = 0; i < json_array_size(containers); i++)
        if (!job_lives(jobs, step_of(json_array_get(containers, i))))
            drop_container(storage, json_array_get(containers, i));
    drop_lapsed(storage, &leases, jobs);
    return 0;
}

static void drop_stale_notes(const struct storage *storage, const json_t *images)
{
    AUTO_NAMES struct names archives = {0};
    AUTO_NAMES struct names own = {0};

    dir_list(storage->images, ".", &own);
    for (int i = 0; i < own.count; i++)
        if (!storage_find(images, own.entry[i]->d_name))
            unlinkat(storage->images, own.entry[i]->d_name, 0);
    dir_list(storage->archives, ".", &archives);
    for (int i = 0; i < archives.count; i++) {
        AUTO_JSON json_t *note = NULL;

        file_load_json(storage->archives, archives.entry[i]->d_name, STORAGE_NOTE_VERSION, &note, NULL);
        if (!storage_find(images, json_text_at(note, "id")))
            unlinkat(storage->archives, archives.entry[i]->d_name, 0);
    }
}

static int64_t size_of(const json_t *image)
{
    return json_integer_value(json_object_get(image, "Size"));
}

static int by_last_use(const void *a, const void *b)
{
    double difference = ((const struct evictable *)a)->used - ((const struct evictable *)b)->used;

    return (difference > 0) - (difference < 0);
}

/* Returns by how much our images are still too large. With `remove`, the least recently used go first. */
static int64_t excess_after(const struct storage *storage, const json_t *images, int64_t max_bytes,
                            bool remove)
{
    AUTO_FREE struct evictable *candidates = calloc(json_array_size(images) + 1, sizeof(*candidates));
    AUTO_NAMES struct names leases = {0};
    int64_t excess = -max_bytes;
    struct error ignored;
    size_t count = 0;

    if (!candidates || dir_list(storage->leases, ".", &leases) < 0)
        return 0;
    for (size_t i = 0; i < json_array_size(images); i++) {
        const json_t *image = json_array_get(images, i);

        if (!storage_is_ours(storage, image))
            continue;
        candidates[count++] =
            (struct evictable){image, file_changed_s(storage->images, json_text_at(image, "Id"), 0)};
        excess += size_of(image);
    }
    qsort(candidates, count, sizeof(*candidates), by_last_use);
    for (size_t i = 0; i < count && excess > 0 && remove; i++) {
        const json_t *image = candidates[i].image;

        if (!is_leased(&leases, json_text_at(image, "Id")) &&
            json_integer_value(json_object_get(image, "Containers")) == 0 &&
            storage_remove(storage, image, &ignored) == 0)
            excess -= size_of(image);
    }
    return excess;
}

int evict(const struct storage *storage, int64_t max_bytes, struct error *error)
{
    AUTO_JSON json_t *before = NULL;
    AUTO_JSON json_t *images = NULL;
    int r = storage_list(storage, &before, error);

    if (r < 0)
        return r;
    drop_stale_notes(storage, before);
    if (excess_after(storage, before, max_bytes, false) <= 0)
        return 0;
    if ((r = drop_ended_jobs(storage, error)) < 0)
        return r;
    AUTO_CLOSE int lock = storage_lock(storage, "use.lock", LOCK_EX, error);

    if ((r = lock) < 0 || (r = storage_list(storage, &images, error)) < 0)
        return r;
    excess_after(storage, images, max_bytes, true);
    return 0;
}
