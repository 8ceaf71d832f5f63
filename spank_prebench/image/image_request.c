#include "spank_prebench/image/image_request.h"

#include <string.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"

const struct field image_request_fields[] = {
    FIELDS(struct image_request, source, job_id, nodes, cache_bytes, limit_s, rerun),
    {0},
};

const struct field image_answer_fields[] = {
    FIELDS(struct image_answer, id, bytes, load_s, loaded, everywhere, missing),
    FIELD_OF_OBJECT(struct image_answer, notices, notices_fields),
    {0},
};

/* A mistyped file name must not be sent to a registry, nor a folder named like an image hide that image. */
static bool names_a_file(const char *given)
{
    static const char *const endings[] = {".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst", ".sif"};
    struct stat status;

    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(given, endings[i]))
            return true;
    return strchr("/.~$", given[0]) || (stat(given, &status) == 0 && S_ISREG(status.st_mode));
}

int image_resolve_source(const char *given, char source[IMAGE_SIZE], struct error *error)
{
    const char *reference = text_after(given, "docker://");
    const char *path = text_after(given, "docker-archive:");
    char dir[PATH_MAX];

    if (!path)
        path = text_after(given, "oci-archive:");
    if (!path && !reference && names_a_file(given))
        path = given;
    text_set(source, IMAGE_SIZE, path ? path : reference ? reference : given);
    if (!source[0] || (!path && strchr("-/", source[0])))
        return fail(error, -EINVAL, "'%s' is neither a reference nor a path", given);
    if (!path || path[0] == '/')
        return 0;
    if (strchr("~$", path[0]))
        return fail(error, -EINVAL, "no shell has expanded its %c; write the whole path", path[0]);
    if (!getcwd(dir, sizeof(dir)))
        return fail_errno(error, "cannot find the job's folder");
    if (text_after(path, "./"))
        path += 2;
    return text_format(source, IMAGE_SIZE, "%s/%s", dir, path)
               ? 0
               : fail(error, -ENAMETOOLONG, "its path is longer than %d bytes", IMAGE_SIZE - 1);
}

bool image_is_archive(const char *source)
{
    return source[0] == '/';
}

const char *image_name(const char *source)
{
    return image_is_archive(source) ? basename(source) : source;
}

char *image_encode(const struct field *table, const void *from)
{
    AUTO_JSON json_t *object = fields_encode(table, from);

    return json_dumps(object, JSON_COMPACT);
}

int image_decode(const struct field *table, const char *line, void *to)
{
    AUTO_JSON json_t *object = json_loads(line, 0, NULL);

    return object ? fields_decode(table, object, to, NULL) : -EBADMSG;
}

void image_refuse(struct image_answer *answer, const struct image_request *request, const char *node,
                  int code, const struct error *cause)
{
    answer->id[0] = '\0';
    if (code == -ETIMEDOUT)
        notices_add(&answer->notices, "startup", "If it needs longer, raise --prebench-startup",
                    "%s was not ready on %s within the start-up limit of %s", image_name(request->source),
                    node, DURATION(request->limit_s));
    else
        notices_add(&answer->notices, "bad_image", "", "cannot use %.200s on %s: %s",
                    code == -ENOENT ? request->source : image_name(request->source), node, cause->text);
}
