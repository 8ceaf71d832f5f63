#include "watchdogd/observe/files.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <string.h>

#include "common/base/text.h"
#include "watchdogd/observe/wildcard.h"

/* For all files in one poll, so that a flood costs a bounded share of a core. */
enum { READ_BUDGET = 16 << 20, READ_MIN = 256 << 10 };
/* A large job's processes are searched in turns, so a file counts as open for a few polls. */
enum { OPEN_POLLS = 8 };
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

static void followed_free(struct followed *file)
{
    tail_release(&file->tail, true);
    free(file->tail.path);
    free(file);
}

static bool is_open(const struct files *files, const struct followed *file)
{
    return file->open_at && file->open_at + OPEN_POLLS > files->polls;
}

/* A script may write hundreds of logs, one after the other. */
static bool make_room(struct files *files)
{
    for (size_t i = 0; i < files->count && files->count == FILES_MAX; i++) {
        struct followed *file = files->file[i];

        if (!file->found || file->named || file->grown || is_open(files, file))
            continue;
        tracker_remove_stream(files->tracker, file->stream);
        followed_free(file);
        for (files->count--; i < files->count; i++)
            files->file[i] = files->file[i + 1];
    }
    return files->count < FILES_MAX;
}

static struct followed *add_new(struct files *files, const char *path)
{
    if (!make_room(files)) {
        error_write(&files->problem, 0, "only %d files are followed at a time", FILES_MAX);
        return NULL;
    }
    struct followed *file = calloc(1, sizeof(*file));

    if (!file)
        return NULL;
    if (!(file->tail.path = strdup(path)) || !(file->stream = tracker_add_stream(files->tracker))) {
        followed_free(file);
        return NULL;
    }
    return files->file[files->count++] = file;
}

struct followed *files_add(struct files *files, const char *path, int64_t offset)
{
    struct followed *file = find(files, path);

    if (!file && (file = add_new(files, path))) {
        file->tail.offset = offset;
        file->stream->standard = true;
    }
    return file;
}

struct followed *files_add_found(struct files *files, const char *path, double started)
{
    struct followed *file = find(files, path);
    struct statx status;

    if (file || !(file = add_new(files, path)))
        return file;
    file->found = true;
    file->tail.stale_before = started - clock_slack_s;
    file->stream->preexisting = statx(AT_FDCWD, path, 0, STATX_BTIME, &status) == 0 &&
                                (status.stx_mask & STATX_BTIME) &&
                                (double)status.stx_btime.tv_sec + 1 < file->tail.stale_before;
    return file;
}

bool files_note_open(struct files *files, const struct stat *status)
{
    for (size_t i = 0; i < files->count; i++)
        if (tail_is(&files->file[i]->tail, status)) {
            files->file[i]->open_at = files->polls + 1;
            return true;
        }
    return false;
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
    int r = wildcard_expand(pattern, &found, &files->problem);

    files->pattern_unmatched |= r != 0;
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

struct feeding {
    struct stream *stream;
    double now_s;
};

static void on_bytes(void *context, const char *data, size_t length)
{
    const struct feeding *feeding = context;

    stream_feed(feeding->stream, data, length, feeding->now_s);
}

static void on_restart(void *context)
{
    stream_restart(((struct feeding *)context)->stream);
}

static void on_skip(void *context, int64_t bytes)
{
    stream_skip(((struct feeding *)context)->stream, bytes);
}

int64_t files_read(struct files *files, double now_s)
{
    int64_t budget = READ_BUDGET;
    int64_t grown = 0;

    files->polls++;
    for (size_t i = 0; i < files->count; i++) {
        struct followed *file = files->file[i];
        struct tail_sink sink = {on_bytes, on_restart, on_skip, &(struct feeding){file->stream, now_s}};
        int64_t r = tail_read(&file->tail, budget > READ_MIN ? budget : READ_MIN, &sink);

        file->stream->preexisting = false;
        file->readable = r >= 0;
        file->grown = r > 0 ? r : 0;
        grown += file->grown;
        budget -= file->grown;
        if (r < 0 && r != -ENOENT)
            error_write(&files->problem, 0, "cannot follow %s: %s", file->tail.path,
                        r == -EINVAL ? "it is not a regular file" : strerror((int)-r));
        if (!is_open(files, file))
            tail_release(&file->tail, false);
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
        if (!files->file[i]->readable &&
            ((files->file[i]->named && !files->file[i]->tail.inode) || is_open(files, files->file[i])))
            return true;
    return files->pattern_unmatched;
}

void files_free(struct files *files)
{
    while (files->count)
        followed_free(files->file[--files->count]);
}
