#include "watchdogd/observe/wildcard.h"

#include <sys/stat.h>

/* glob passes its callbacks no context. */
static int entries_read;

static void *open_dir(const char *path)
{
    errno = E2BIG;
    return entries_read > WILDCARD_ENTRIES_MAX ? NULL : opendir(path);
}

static struct dirent *read_dir(void *dir)
{
    return ++entries_read > WILDCARD_ENTRIES_MAX ? NULL : readdir(dir);
}

static void close_listing(void *dir)
{
    closedir(dir);
}

int wildcard_expand(const char *pattern, glob_t *found, struct error *error)
{
    *found = (glob_t){.gl_opendir = open_dir,
                      .gl_readdir = read_dir,
                      .gl_closedir = close_listing,
                      .gl_stat = stat,
                      .gl_lstat = lstat};
    entries_read = 0;
    int r = glob(pattern, GLOB_ERR | GLOB_ALTDIRFUNC, NULL, found);

    if (entries_read > WILDCARD_ENTRIES_MAX)
        return fail(error, -E2BIG,
                    "cannot follow %s: it takes reading more than %d entries of folders; name fewer", pattern,
                    WILDCARD_ENTRIES_MAX);
    if (r == GLOB_ABORTED && errno != ENOENT)
        return fail_errno(error, "cannot follow %s", pattern);
    return r == 0 ? 0 : -ENOENT;
}
