/* An image's archive, read before Podman spends minutes on it: as `podman save` or `docker save` writes it,
 * in Docker's layout or OCI's, plain or compressed. */
#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#include "common/base/text.h"
#include "spank_prebench/image/image_info.h"

enum { BLOCK = 256 << 10, DOCUMENT_MAX = 4 << 20, DOCUMENTS_MAX = 64 << 20 };

static void close_archive(struct archive **archive)
{
    archive_read_free(*archive);
}

static const char *plain_name(const char *name)
{
    return text_after(name, "./") ? name + 2 : name;
}

/* Blobs have no telling names, and the manifest may come last, so every small member that is JSON is kept. */
static int64_t keep_document(struct archive *archive, struct archive_entry *entry, json_t *documents)
{
    size_t size = (size_t)archive_entry_size(entry);
    AUTO_FREE char *data = malloc(size + 1);
    la_ssize_t length = data ? archive_read_data(archive, data, size) : -1;
    json_t *document = length > 0 ? json_loadb(data, (size_t)length, 0, NULL) : NULL;

    if (!document)
        return length < 0 ? -EBADMSG : 0;
    json_object_set_new(documents, plain_name(archive_entry_pathname(entry)), document);
    return length;
}

static int read_members(int fd, json_t *documents, int64_t *bytes, struct error *error)
{
    CLEANUP(close_archive) struct archive *archive = archive_read_new();
    struct archive_entry *entry = NULL;
    struct stat status;
    int64_t kept = 0;
    int r = ARCHIVE_OK;

    if (!archive || fstat(fd, &status) < 0)
        return fail_errno(error, "cannot read it");
    archive_read_support_filter_all(archive);
    archive_read_support_format_tar(archive);
    if (archive_read_open_fd(archive, fd, BLOCK) != ARCHIVE_OK)
        return fail(error, -EBADMSG, "it is %s; make an archive with `podman save`",
                    status.st_size ? "truncated, or no tar archive" : "empty");
    while (kept >= 0 &&
           ((r = archive_read_next_header(archive, &entry)) == ARCHIVE_OK || r == ARCHIVE_WARN)) {
        int64_t size = archive_entry_size(entry);

        if (size < 0 || __builtin_add_overflow(*bytes, size, bytes))
            return fail(error, -EBADMSG, "it is damaged: a member has an impossible size");
        if (size <= DOCUMENT_MAX && kept < DOCUMENTS_MAX && archive_entry_pathname(entry)) {
            int64_t length = keep_document(archive, entry, documents);

            kept = length < 0 ? length : kept + length;
        }
    }
    if (r != ARCHIVE_EOF)
        return fail(error, -EBADMSG, "it is truncated or damaged (%s)",
                    archive_error_string(archive) ? archive_error_string(archive) : "it cannot be read");
    /* A member is skipped by a seek, which does not notice the end of the file. */
    if (archive_filter_bytes(archive, -1) > status.st_size)
        return fail(error, -EBADMSG, "it is truncated: its last member ends past the end of the file");
    return 0;
}

static const json_t *blob(const json_t *documents, const json_t *descriptor)
{
    char name[200];

    TEXT_FORMAT(name, "blobs/%s", json_text_at(descriptor, "digest"));
    if (strchr(name, ':'))
        *strchr(name, ':') = '/';
    return json_object_get(documents, name);
}

int archive_inspect(int fd, struct image_info *info, struct error *error)
{
    AUTO_JSON json_t *documents = json_object();

    *info = (struct image_info){0};
    int r = read_members(fd, documents, &info->bytes, error);

    if (r < 0)
        return r;
    const json_t *docker = json_object_get(documents, "manifest.json");
    const json_t *images =
        docker ? docker : json_object_get(json_object_get(documents, "index.json"), "manifests");
    const json_t *image = json_array_get(images, 0);
    const json_t *descriptor = json_object_get(blob(documents, image), "config");
    const char *file = plain_name(json_text_at(image, "Config"));
    const json_t *config = docker ? json_object_get(documents, file) : blob(documents, descriptor);

    if (!image)
        return fail(error, -EBADMSG,
                    "it has no image's manifest, so it is truncated, or was not made by `podman save`");
    if (json_array_size(images) > 1)
        return fail(error, -EBADMSG, "it holds %zu images; save just one", json_array_size(images));
    /* An index of several platforms says nothing yet. Podman chooses, and its choice is checked. */
    image_info_set_id(info, docker ? file : json_text_at(descriptor, "digest"));
    info->oci = !docker;
    TEXT_SET(info->architecture, json_text_at(config, "architecture"));
    TEXT_SET(info->variant, json_text_at(config, "variant"));
    TEXT_SET(info->require,
             json_text_at(json_object_get(json_object_get(config, "config"), "Labels"), REQUIRE_LABEL));
    return 0;
}
