/* The user's Podman storage on this node, as the job's environment selects it, and our notes in it:
 *
 *   GRAPHROOT/prebench/images/ID       the names that came with an image that we loaded; touched at each use
 *                      archives/KEY    the image_info of one version of an archive
 *                      leases/ID.JOB   the job may be using the image
 *                      scratch/        Podman's temporary files during a load
 *                      load.lock       held during a load
 *                      use.lock        shared while an image is leased, exclusive during an eviction
 */
#pragma once

#include "common/base/spawn.h"
#include "spank_prebench/image/image_info.h"

enum { STORAGE_NOTE_VERSION = 1 };

/* An image that we loaded also has this name, followed by the start of its id. */
#define OWN_NAME "localhost/prebench-cache:"
enum { OWN_NAME_SIZE = sizeof(OWN_NAME) + 12 };
void storage_own_name(const char *id, char name[OWN_NAME_SIZE]);

struct storage {
    struct deadline *deadline;
    char path[PATH_MAX]; /* of our folder */
    int dir, images, archives, leases;
};

/* Call storage_close after a failure too. */
int storage_open(struct storage *storage, struct deadline *deadline, struct error *error);
void storage_close(struct storage *storage);
bool storage_is_on_network(const struct storage *storage);

/* Waits for LOCK_SH or LOCK_EX, and returns the descriptor that holds it. */
int storage_lock(const struct storage *storage, const char *name, int mode, struct error *error);

/* `arguments` starts with "podman". `output` may be NULL. */
int storage_podman(const struct storage *storage, const char *const *arguments, char **output,
                   struct error *error);
#define PODMAN(...) ARGV("podman", __VA_ARGS__)

/* Returns -ENOENT if the storage has no such image. */
int storage_inspect(const struct storage *storage, const char *name, struct image_info *info,
                    struct error *error);
/* An array of objects with Id, Names, Size and Containers, which the caller owns. */
int storage_list(const struct storage *storage, json_t **images, struct error *error);
const json_t *storage_find(const json_t *images, const char *id);
bool names_include(const json_t *names, const char *name);

/* Whether we loaded it, and the user has not given it a name of their own since. */
bool storage_is_ours(const struct storage *storage, const json_t *image);
/* It fails for an image that a container uses. */
int storage_remove(const struct storage *storage, const json_t *image, struct error *error);

/* Marks the image as used now, and as in use for as long as Slurm knows the job. Hold use.lock. */
int lease_take(const struct storage *storage, const char *id, int64_t job_id, struct error *error);

/* Removes the containers of a requeued job's earlier attempts, so that the rerun can use their names. The
 * daemon may not have finished with them, and cannot reach them where a job has its own /tmp. */
void drop_earlier_attempts(const struct storage *storage, int64_t job_id);

/* Removes what ended jobs have left, and then the least recently used of our images until they fit in
 * `max_bytes`. An image that is leased, or that a container uses, stays whatever the limit. */
int evict(const struct storage *storage, int64_t max_bytes, struct error *error);

/* Makes one image ready on this node. `answer` starts from zeros, but for earlier notices. */
void image_load(const struct image_request *request, const struct host *host, struct deadline *deadline,
                struct image_answer *answer);
