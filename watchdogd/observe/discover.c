#include "watchdogd/observe/discover.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/linux/node.h"

enum { DESCRIPTORS_MAX = 256, HEAD_BYTES = 8192 };

struct open_file {
    int64_t pid;
    int fd, seen;
    bool all;      /* look beyond DESCRIPTORS_MAX too */
    bool to_read;  /* look for files that are open only for reading, and not for those that are written */
    char link[64]; /* in /proc; it works wherever the file is */
    struct stat status;
};

/* A plain stat makes NFS flush the file, and the job's scratch files are among these. Only the fields that we
 * use are filled in. */
static int stat_cached(int dir, const char *name, struct stat *status)
{
    struct statx got;

    if (statx(dir, name, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO | STATX_NLINK | STATX_SIZE, &got) < 0)
        return errno_code();
    *status = (struct stat){.st_dev = makedev(got.stx_dev_major, got.stx_dev_minor),
                            .st_ino = got.stx_ino,
                            .st_mode = got.stx_mode,
                            .st_nlink = got.stx_nlink,
                            .st_size = (off_t)got.stx_size};
    return 0;
}

/* Goes on to the next regular file that the process has open. `fds` walks its descriptors. */
static bool next_open_file(struct proc_walk *fds, struct open_file *file)
{
    char name[16];

    while (proc_walk_next(fds) && (++file->seen <= DESCRIPTORS_MAX || file->all)) {
        file->fd = (int)fds->id;
        TEXT_FORMAT(name, "%d", file->fd);
        /* The link's own mode shows how the file is open. */
        if (fstatat(dirfd(fds->dir), name, &file->status, AT_SYMLINK_NOFOLLOW) < 0 ||
            !(file->status.st_mode & S_IWUSR) != file->to_read ||
            stat_cached(dirfd(fds->dir), name, &file->status) < 0 || !S_ISREG(file->status.st_mode))
            continue;
        PROCESS_PATH(file->link, file->pid, "fd/%s", name);
        return true;
    }
    return false;
}

static bool is_named_like_a_log(const char *path)
{
    static const char *const names[] = {"*.log", "*.out",        "*.err",   "log",
                                        "log.*", "*.log.[0-9]*", "output.*"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (fnmatch(names[i], basename(path), FNM_CASEFOLD) == 0)
            return true;
    return false;
}

struct sniff {
    struct app_rule_set *rule_set;
    bool known;
};

static void sniff_line(void *context, const struct line *line)
{
    struct sniff *sniff = context;

    sniff->known = sniff->known || app_rule_set_recognise(sniff->rule_set, &sniff->rule_set->strong,
                                                          line->text, line->length);
}

static bool is_log(struct files *files, const struct open_file *file, const char *path)
{
    AUTO_CLOSE int fd = open(file->link, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct sniff sniff = {.rule_set = &files->tracker->common.rule_set};
    struct lines lines = {0};
    char head[HEAD_BYTES];
    ssize_t length = fd < 0 ? -1 : pread(fd, head, sizeof(head), 0);

    if (length < 0 || memchr(head, '\0', length < 512 ? (size_t)length : 512))
        return false;
    if (file->fd == STDOUT_FILENO || file->fd == STDERR_FILENO || is_named_like_a_log(path))
        return true;
    if (length > 0)
        streams_common_read(&files->tracker->common, "auto");
    lines_feed(&lines, head, (size_t)length, sniff_line, &sniff);
    return sniff.known;
}

/* A container names its files in its own way. Most are in a mount of the job's folder, under a name that
 * lasts beyond the container; the rest are reached through the process. */
static void find_own_name(const struct open_file *file, const char *theirs, const char *directory, char *path)
{
    text_format(path, PATH_MAX, "%s", theirs);
    for (const char *rest = theirs; rest && !path_leads_to(path, &file->status); rest = strchr(rest + 1, '/'))
        text_format(path, PATH_MAX, "%s%s", directory, rest);
    if (!path_leads_to(path, &file->status))
        process_path(path, PATH_MAX, file->pid, "root%s", theirs);
}

static void search_process(struct files *files, int64_t pid, const char *directory, double started, bool all)
{
    CLEANUP(proc_walk_end) struct proc_walk fds = proc_walk_begin(pid, "fd");

    for (struct open_file file = {.pid = pid, .all = all}; next_open_file(&fds, &file);) {
        char theirs[PATH_MAX] = "";
        char path[PATH_MAX];

        if (files_note_open(files, &file.status) || !file.status.st_nlink ||
            readlink(file.link, theirs, sizeof(theirs) - 1) <= 0 || node_is_kernel_file(theirs) ||
            !is_log(files, &file, theirs))
            continue;
        find_own_name(&file, theirs, directory, path);
        struct followed *log = files_add_found(files, path, started);

        if (log)
            log->open_at = files->polls + 1;
        else
            files_note_unread(files, &file.status);
    }
}

void discover_logs(struct files *files, const struct process_set *processes, const char *directory,
                   double started, bool everywhere)
{
    size_t turns = everywhere ? 1 : (processes->count + PROCESSES_PER_TURN - 1) / PROCESSES_PER_TURN;

    for (size_t i = turns ? files->polls % turns : 0; i < processes->count; i += turns)
        search_process(files, processes->member[i].id.pid, directory, started, everywhere);
}

void discover_read_files(const struct process_set *processes, size_t turn, open_file_visitor *visit,
                         void *context)
{
    size_t turns = (processes->count + PROCESSES_PER_TURN - 1) / PROCESSES_PER_TURN;

    for (size_t i = turns ? turn % turns : 0; i < processes->count; i += turns) {
        int64_t pid = processes->member[i].id.pid;
        CLEANUP(proc_walk_end) struct proc_walk fds = proc_walk_begin(pid, "fd");

        for (struct open_file file = {.pid = pid, .to_read = true}; next_open_file(&fds, &file);) {
            char path[PATH_MAX] = "";

            if (readlink(file.link, path, sizeof(path) - 1) > 0)
                visit(context, file.link, path, &file.status);
        }
    }
}

struct descriptors discover_descriptors(const struct process_set *processes, const struct tail *tail,
                                        int64_t enough)
{
    struct descriptors found = {.position = -1};
    char entry[32];
    char text[256];

    for (size_t i = 0; i < processes->count && found.position < enough; i++) {
        int64_t pid = processes->member[i].id.pid;
        CLEANUP(proc_walk_end) struct proc_walk fds = proc_walk_begin(pid, "fd");

        for (struct open_file file = {.pid = pid, .all = true};
             found.position < enough && next_open_file(&fds, &file);) {
            TEXT_FORMAT(entry, "fdinfo/%d", file.fd);
            if (!tail_is(tail, &file.status) || process_read_entry(pid, entry, text, sizeof(text)) <= 0)
                continue;
            const char *flags = strstr(text, "flags:");
            int64_t position = text_number_after(text, "pos:", -1);

            if (position > found.position)
                found = (struct descriptors){position,
                                             flags && (strtol(flags + strlen("flags:"), NULL, 8) & O_APPEND)};
        }
    }
    return found;
}

static bool writes_to(int64_t pid, const struct tail *tail)
{
    CLEANUP(proc_walk_end) struct proc_walk fds = proc_walk_begin(pid, "fd");

    for (struct open_file file = {.pid = pid}; next_open_file(&fds, &file);)
        if (tail_is(tail, &file.status))
            return true;
    return false;
}

bool discover_writer(const struct process_set *processes, const struct tail *tail, int64_t bytes,
                     struct process_id *writer)
{
    /* The youngest first: a script's shell may have printed more than a program that failed at once. */
    for (size_t i = processes->count; i-- > 0;) {
        const struct process *process = &processes->member[i];

        /* A tee outlives the programs whose output it copies. */
        if (process->state != 'Z' && !text_equal(process->name, "tee") &&
            2 * process_own_written_bytes(process->id.pid) >= bytes &&
            (!tail || writes_to(process->id.pid, tail))) {
            *writer = process->id;
            return true;
        }
    }
    return false;
}
