#include "common/linux/process.h"

#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

const struct field process_id_fields[] = {
    FIELD(struct process_id, pid), FIELD(struct process_id, started), {0}};

/* Numbered as in proc(5). */
enum { STAT_PPID = 4, STAT_UTIME = 14, STAT_CSTIME = 17, STAT_THREADS = 20, STAT_STARTTIME = 22 };

int process_parse_stat(const char *text, struct process *process)
{
    /* The name is the process's own choice, and can hold spaces and brackets. */
    const char *open = strchr(text, '(');
    const char *close = strrchr(text, ')');
    double ticks = 0;

    if (!open || !close || close < open || strlen(close) < 4)
        return -EBADMSG;
    *process = (struct process){.id.pid = strtoll(text, NULL, 10), .state = close[2]};
    text_set_bytes(process->name, sizeof(process->name), open + 1, (size_t)(close - open - 1));
    text = close + 3;
    for (int field = STAT_PPID; field <= STAT_STARTTIME; field++) {
        char *end = NULL;
        int64_t value = strtoll(text, &end, 10);

        if (end == text)
            return -EBADMSG;
        if (field == STAT_PPID)
            process->parent = value;
        else if (field >= STAT_UTIME && field <= STAT_CSTIME)
            ticks += (double)value;
        else if (field == STAT_THREADS)
            process->threads = value;
        else if (field == STAT_STARTTIME)
            process->id.started = value;
        text = end;
    }
    process->cpu_s = ticks / (double)sysconf(_SC_CLK_TCK);
    return 0;
}

int process_read_entry(int64_t pid, const char *entry, char *text, size_t size)
{
    char path[320];

    TEXT_FORMAT(path, "/proc/%lld/%s", (long long)pid, entry);
    return file_read_start(path, text, size);
}

int process_read(int64_t pid, struct process *process)
{
    char text[1024];
    int r = process_read_entry(pid, "stat", text, sizeof(text));

    return r < 0 ? r : process_parse_stat(text, process);
}

bool process_lives(const struct process_id *id)
{
    struct process process;
    int r = process_read(id->pid, &process);

    /* Running out of descriptors says nothing about the process. */
    if (r < 0)
        return r != -ENOENT && r != -ESRCH && r != -EBADMSG;
    return process.id.started == id->started && process.state != 'Z';
}

static int64_t number_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);

    return at ? strtoll(at + strlen(label), NULL, 10) : 0;
}

void process_read_io(int64_t pid, int64_t *read_bytes, int64_t *written_bytes)
{
    char text[512];

    process_read_entry(pid, "io", text, sizeof(text));
    *read_bytes = number_after(text, "rchar:");
    *written_bytes = number_after(text, "wchar:");
}

int64_t process_own_written_bytes(int64_t pid)
{
    char entry[64];
    char text[512];

    TEXT_FORMAT(entry, "task/%lld/io", (long long)pid);
    process_read_entry(pid, entry, text, sizeof(text));
    return number_after(text, "wchar:");
}

static bool visit_children_of(int64_t pid, int64_t thread, void (*visit)(void *context, int64_t pid),
                              void *context)
{
    char entry[64];
    char text[2048];

    TEXT_FORMAT(entry, "task/%lld/children", (long long)thread);
    int length = process_read_entry(pid, entry, text, sizeof(text));

    if (length < 0 || length == sizeof(text) - 1)
        return false;
    for (char *at = text; *at && (thread = strtoll(at, &at, 10)) > 0;)
        visit(context, thread);
    return true;
}

bool process_visit_children(const struct process *process, void (*visit)(void *context, int64_t pid),
                            void *context)
{
    AUTO_NAMES struct names threads = {0};
    char path[64];

    TEXT_FORMAT(path, "/proc/%lld/task", (long long)process->id.pid);
    if (process->threads > 1)
        dir_list(AT_FDCWD, path, &threads);
    for (int i = 0; i < threads.count; i++)
        if (strtoll(threads.entry[i]->d_name, NULL, 10) != process->id.pid)
            visit_children_of(process->id.pid, strtoll(threads.entry[i]->d_name, NULL, 10), visit, context);
    return visit_children_of(process->id.pid, process->id.pid, visit, context);
}

static bool thread_is_blocked(int64_t pid, const char *tid)
{
    /* Clients of these file systems can wait in an ordinary sleep. */
    static const char *const waits[] = {"request_wait_answer", "fuse_simple_request", "ptlrpc", "rpc_wait",
                                        "cxiWait"};
    struct process thread;
    char entry[288];
    char text[1024];

    TEXT_FORMAT(entry, "task/%s/stat", tid);
    if (process_read_entry(pid, entry, text, sizeof(text)) < 0 || process_parse_stat(text, &thread) < 0)
        return false;
    TEXT_FORMAT(entry, "task/%s/wchan", tid);
    if (thread.state == 'S' && process_read_entry(pid, entry, text, sizeof(text)) > 0)
        for (size_t i = 0; i < COUNT_OF(waits); i++)
            if (strstr(text, waits[i]))
                return true;
    return thread.state == 'D';
}

double process_thread_cpu_s(int64_t tid)
{
    struct process thread;
    char entry[64];
    char text[1024];

    TEXT_FORMAT(entry, "task/%lld/stat", (long long)tid);
    if (process_read_entry(tid, entry, text, sizeof(text)) < 0 || process_parse_stat(text, &thread) < 0)
        return 0;
    return thread.cpu_s;
}

int64_t process_blocked_thread(int64_t pid)
{
    AUTO_NAMES struct names threads = {0};
    char path[64];

    TEXT_FORMAT(path, "/proc/%lld/task", (long long)pid);
    dir_list(AT_FDCWD, path, &threads);
    for (int i = 0; i < threads.count; i++)
        if (thread_is_blocked(pid, threads.entry[i]->d_name))
            return strtoll(threads.entry[i]->d_name, NULL, 10);
    return 0;
}

bool process_has_variable(int64_t pid, const char *name_and_value)
{
    AUTO_FREE char *environment = NULL;
    size_t length = 0;
    char path[64];

    TEXT_FORMAT(path, "/proc/%lld/environ", (long long)pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0 || file_read_all(fd, 2 << 20, &environment, &length) < 0)
        return false;
    for (size_t at = 0; at < length; at += strlen(environment + at) + 1)
        if (text_equal(environment + at, name_and_value))
            return true;
    return false;
}
