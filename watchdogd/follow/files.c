#include "watchdogd/follow/files.h"

#include <glob.h>
#include <limits.h>
#include <string.h>

#include "common/text.h"

/* For all files in one look, so that a flood costs a bounded share of a core. */
enum { READ_BUDGET = 32 << 20 };
/* File times come from another clock, which is coarser and, on a file server, may lag. */
static const double clock_slack_s = 2;

static struct followed *find(const struct files *files, const char *path)
{
    struct stat status;

    for (size_t i = 0; i < files->count; i++)
        if (text_equal(files->file[i]->tail.path, path))
            return files->file[i];
    if (stat(path, &status) == 0)
        for (size_t i = 0; i < files->count; i++)
            if (files->file[i]->readable && tail_is(&files->file[i]->tail, &status))
                return files->file[i];
    return NULL;
}

struct followed *files_add(struct files *files, const char *path, int64_t offset)
{
    struct followed *file = find(files, path);

    if (file)
        return file;
    if (files->count == FILES_MOST) {
        error_write(&files->problem, 0, "only %d files are followed", FILES_MOST);
        return NULL;
    }
    file = calloc(1, sizeof(*file));
    if (!file || !(file->tail.path = strdup(path))) {
        free(file);
        return NULL;
    }
    file->tail.offset = offset;
    return files->file[files->count++] = file;
}

struct followed *files_add_found(struct files *files, const char *path, double started)
{
    size_t before = files->count;
    struct followed *file = files_add(files, path, 0);

    if (file && files->count > before)
        file->tail.stale_before = started - clock_slack_s;
    return file;
}

/* The folder's name is no pattern, whatever it holds. */
static void make_pattern(char *pattern, size_t size, const char *directory, const char *glob)
{
    pattern[0] = '\0';
    for (const char *at = directory; glob[0] != '/' && *at; at++)
        text_append(pattern, size, strchr("*?[\\", *at) ? "\\%c" : "%c", *at);
    text_append(pattern, size, "%s%s", pattern[0] ? "/" : "", glob);
}

static void match_one(struct files *files, const char *pattern, double started)
{
    glob_t found = {0};
    int r = glob(pattern, GLOB_ERR, NULL, &found);

    files->pattern_unmatched |= r != 0;
    if (r == GLOB_ABORTED && errno != ENOENT)
        error_write(&files->problem, errno, "cannot follow %s", pattern);
    for (size_t i = 0; r == 0 && i < found.gl_pathc; i++) {
        struct followed *file = files_add_found(files, found.gl_pathv[i], started);

        files->pattern_unmatched |= !file;
        if (file)
            file->named = true;
    }
    globfree(&found);
}

void files_match(struct files *files, const char *patterns, const char *directory, double started)
{
    AUTO_FREE char *copy = strdup(patterns);
    char pattern[2 * PATH_MAX];

    files->pattern_unmatched = false;
    for (char *rest = copy; rest;) {
        const char *glob = text_trim(strsep(&rest, ","));

        make_pattern(pattern, sizeof(pattern), directory, glob);
        if (glob[0])
            match_one(files, pattern, started);
    }
}

struct reading {
    struct progress *progress;
    double now_s;
};

static void on_bytes(void *context, const char *data, size_t length)
{
    const struct reading *reading = context;

    progress_mark(reading->progress, reading->now_s);
    reading->progress->cancelled |=
        memmem(data, length, "*** JOB ", 8) && memmem(data, length, " CANCELLED AT ", 14);
}

static void on_break(void *context, enum tail_break how)
{
}

int64_t files_read(struct files *files, struct progress *progress, double now_s)
{
    struct reading reading = {progress, now_s};
    int64_t grown = 0;

    for (size_t i = 0; i < files->count; i++) {
        struct followed *file = files->file[i];
        struct tail_sink sink = {on_bytes, on_break, &reading};
        int64_t r = tail_read(&file->tail, READ_BUDGET / (int64_t)files->count, &sink);

        file->readable = r >= 0;
        if (r >= 0)
            grown += r;
        else if (r != -ENOENT)
            error_write(&files->problem, 0, "cannot follow %s: %s", file->tail.path,
                        r == -EINVAL ? "it is not a regular file" : strerror((int)-r));
    }
    return grown;
}

bool files_any_readable(const struct files *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (files->file[i]->readable)
            return true;
    return false;
}

bool files_miss_named(const struct files *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (files->file[i]->named && !files->file[i]->readable && !files->file[i]->tail.inode)
            return true;
    return files->pattern_unmatched;
}

void files_free(struct files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        free(files->file[i]->tail.path);
        free(files->file[i]);
    }
    files->count = 0;
}
