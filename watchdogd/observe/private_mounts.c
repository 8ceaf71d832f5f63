#include "watchdogd/observe/private_mounts.h"

#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

enum { ROOT_SIZE = 48 };

enum view { VIEW_MISSING, VIEW_SHARED, VIEW_PRIVATE };

/* What the job finds at `path`, against what we find there. The job may be replacing it just now. */
static enum view compare(const char *root, const char *path)
{
    char through[ROOT_SIZE + PATH_MAX];
    struct stat theirs;

    TEXT_FORMAT(through, "%s%s", root, path);
    if (stat(through, &theirs) < 0)
        return VIEW_MISSING;
    if (path_leads_to(path, &theirs))
        return VIEW_SHARED;
    return path_leads_to(through, &theirs) ? VIEW_PRIVATE : VIEW_MISSING;
}

/* A task that has become a container has another root altogether, where the job's paths mean nothing. */
static bool find_root(const struct target *target, const struct process_set *processes, char root[ROOT_SIZE])
{
    for (size_t i = 0; i < processes->count && target->root_count; i++) {
        if (processes->member[i].parent != target->roots[0].pid)
            continue;
        process_path(root, ROOT_SIZE, processes->member[i].id.pid, "root");
        if (compare(root, "/") == VIEW_SHARED)
            return true;
    }
    return false;
}

/* The file itself decides, since slurmstepd may have opened it outside the job's namespace. */
static bool resolve_stream(const char *root, char path[PATH_MAX])
{
    char through[PATH_MAX];

    return path[0] && compare(root, path) == VIEW_PRIVATE && TEXT_FORMAT(through, "%s%s", root, path) &&
           text_format(path, PATH_MAX, "%s", through);
}

/* The files may not be there yet, so the nearest folder that exists decides. */
static bool is_in_private_folder(const char *root, const char *pattern)
{
    enum view view = VIEW_MISSING;
    char folder[PATH_MAX];

    TEXT_SET(folder, pattern);
    for (char *slash = NULL; view == VIEW_MISSING && (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        view = compare(root, folder);
    }
    return view == VIEW_PRIVATE;
}

/* A list that would grow too long stays as it is, and so does a relative pattern whose folder's name cannot
 * stand in a pattern. It then matches nothing, which counts as unknown. */
static bool resolve_watch(const char *root, struct target *target)
{
    char patterns[WATCH_SIZE];
    char resolved[WATCH_SIZE] = "";
    bool fits = true;
    bool any = false;

    TEXT_SET(patterns, target->watch);
    for (char *rest = patterns, *each = NULL; fits && (each = strsep(&rest, ","));) {
        const char *pattern = text_trim(each);
        bool relative = pattern[0] != '/';
        char whole[PATH_MAX];

        TEXT_FORMAT(whole, "%s%s%s", relative ? target->directory : "", relative ? "/" : "", pattern);
        bool private = pattern[0] && !(relative && strpbrk(target->directory, ",*?[\\")) &&
                       is_in_private_folder(root, whole);

        any |= private;
        fits =
            TEXT_APPEND(resolved, "%s%s%s", private ? root : "", private ? whole : pattern, rest ? "," : "");
    }
    if (fits && any)
        TEXT_SET(target->watch, resolved);
    return fits && any;
}

int private_mounts_resolve(struct target *target, const struct process_set *processes)
{
    char root[ROOT_SIZE];

    if (!find_root(target, processes, root))
        return -ESRCH;
    return resolve_stream(root, target->output) + resolve_stream(root, target->errors) +
           resolve_watch(root, target);
}
