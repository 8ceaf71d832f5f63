#include "common/linux/process.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "common/base/text.h"
#include "common/linux/cpus.h"

const struct field process_id_fields[] = {FIELDS(struct process_id, pid, started), {0}};

/* The fields of the file "stat", numbered as in proc(5). */
enum { PPID = 4, SESSION = 6, MINFLT = 10, CMINFLT, MAJFLT, CMAJFLT, UTIME, STIME, CUTIME, CSTIME };
enum { NUM_THREADS = 20, STARTTIME = 22, RSS = 24, PROCESSOR = 39 };
enum { ENTRY_BYTES_MAX = 2 << 20 };

int process_parse_stat(const char *text, struct process *process)
{
    /* The name is the process's own choice, and can hold spaces and brackets. */
    const char *open = strchr(text, '(');
    const char *close = strrchr(text, ')');
    double hz = (double)sysconf(_SC_CLK_TCK);
    int64_t field[PROCESSOR + 1] = {[PROCESSOR] = -1};
    int count = PPID;

    if (!open || !close || close < open || strlen(close) < 4)
        return -EBADMSG;
    for (char *at = (char *)close + 3, *end = NULL; count <= PROCESSOR; count++, at = end) {
        int64_t value = strtoll(at, &end, 10);

        if (end == at)
            break;
        field[count] = value;
    }
    if (count <= STARTTIME)
        return -EBADMSG;
    double ticks = (double)field[UTIME] + (double)field[STIME];

    *process = (struct process){
        .id = {strtoll(text, NULL, 10), field[STARTTIME]},
        .parent = field[PPID],
        .session = field[SESSION],
        .threads = field[NUM_THREADS],
        .state = close[2],
        .cpu = field[PROCESSOR] >= 0 && field[PROCESSOR] < CPUS_MAX ? (int)field[PROCESSOR] : -1,
        .own_cpu_s = ticks / hz,
        .cpu_s = (ticks + (double)field[CUTIME] + (double)field[CSTIME]) / hz,
        .minor_faults = (double)field[MINFLT] + (double)field[CMINFLT],
        .major_faults = (double)field[MAJFLT] + (double)field[CMAJFLT],
        .memory_bytes = (double)field[RSS] * (double)sysconf(_SC_PAGESIZE),
    };
    text_set_bytes(process->name, sizeof(process->name), open + 1, (size_t)(close - open - 1));
    return 0;
}

const char *process_path_without_root(const char *path)
{
    const char *pid = text_after(path, "/proc/");
    const char *rest = pid ? text_after(pid + strspn(pid, "0123456789"), "/root/") : NULL;

    return rest ? rest - 1 : path;
}

void process_path(char *path, size_t size, int64_t pid, const char *format, ...)
{
    va_list arguments;

    text_format(path, size, pid == PROCESS_SELF ? "/proc/self/" : "/proc/%lld/", (long long)pid);
    va_start(arguments, format);
    vsnprintf(path + strlen(path), size - strlen(path), format, arguments);
    va_end(arguments);
}

int process_read_entry(int64_t pid, const char *entry, char *text, size_t size)
{
    char path[96];

    PROCESS_PATH(path, pid, "%s", entry);
    return file_read_start(path, text, size);
}

int process_read_all(int64_t pid, const char *entry, char **data, size_t *length)
{
    char path[96];

    PROCESS_PATH(path, pid, "%s", entry);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd < 0 ? errno_code() : file_read_all(fd, ENTRY_BYTES_MAX, data, length);
}

int process_stat_entry(int64_t pid, const char *entry, struct stat *status)
{
    char path[96];

    PROCESS_PATH(path, pid, "%s", entry);
    return stat(path, status) < 0 ? errno_code() : 0;
}

static int read_of_thread(int64_t pid, int64_t tid, const char *entry, char *text, size_t size)
{
    char path[96];

    PROCESS_PATH(path, pid, "task/%lld/%s", (long long)tid, entry);
    return file_read_start(path, text, size);
}

struct proc_walk proc_walk_begin(int64_t pid, const char *entry)
{
    char path[96] = "/proc";

    if (entry)
        PROCESS_PATH(path, pid, "%s", entry);
    return (struct proc_walk){.dir = opendir(path)};
}

bool proc_walk_next(struct proc_walk *walk)
{
    for (const struct dirent *entry = NULL; walk->dir && (entry = readdir(walk->dir));)
        if (isdigit((unsigned char)entry->d_name[0])) {
            *walk = (struct proc_walk){walk->dir, strtoll(entry->d_name, NULL, 10), entry->d_ino};
            return true;
        }
    return false;
}

void proc_walk_end(struct proc_walk *walk)
{
    close_dir(&walk->dir);
}

int process_read(int64_t pid, struct process *process)
{
    char text[1024];
    int r = process_read_entry(pid, "stat", text, sizeof(text));

    return r < 0 ? r : process_parse_stat(text, process);
}

int process_read_thread(int64_t pid, int64_t tid, struct process *thread)
{
    char text[1024];
    int r = read_of_thread(pid, tid, "stat", text, sizeof(text));

    return r < 0 ? r : process_parse_stat(text, thread);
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

pid_t task_stepd(pid_t pid)
{
    struct process task;
    char status[512];

    if (process_read(pid, &task) < 0 || process_read_entry(task.parent, "status", status, sizeof(status)) < 0)
        return 0;
    int64_t uid = text_number_after(status, "\nUid:", -1);

    return text_after(status, "Name:\tslurmstepd\n") && (uid == 0 || uid == geteuid()) ? (pid_t)task.parent
                                                                                       : 0;
}

int64_t stepd_job(int64_t stepd, int64_t *step)
{
    char title[64] = "";

    process_read_entry(stepd, "cmdline", title, sizeof(title));
    const char *job = text_after(title, "slurmstepd: [");
    const char *dot = job ? strchr(job, '.') : NULL;

    if (step)
        *step = dot && isdigit((unsigned char)dot[1]) ? strtoll(dot + 1, NULL, 10) : -1;
    return job ? strtoll(job, NULL, 10) : 0;
}

int process_read_io(int64_t pid, int64_t *read_bytes, int64_t *written_bytes)
{
    char text[512];
    int r = process_read_entry(pid, "io", text, sizeof(text));

    *read_bytes = text_number_after(text, "rchar:", 0);
    *written_bytes = text_number_after(text, "wchar:", 0);
    return r < 0 ? r : 0;
}

bool process_is_closed(int64_t pid)
{
    char text[8];

    /* A process that is exiting has given up its memory, and /proc then gives its files to root. */
    return process_read_entry(pid, "io", text, sizeof(text)) == -EACCES &&
           process_read_entry(pid, "statm", text, sizeof(text)) > 0 && text[0] != '0';
}

bool process_is_hidden(int64_t pid)
{
    struct process process;
    int r = process_read(pid, &process);

    return (r == -ENOENT || r == -EPERM) && getsid((pid_t)pid) >= 0;
}

bool proc_hides_processes(void)
{
    return process_is_hidden(1);
}

int64_t process_own_written_bytes(int64_t pid)
{
    char text[512];

    read_of_thread(pid, pid, "io", text, sizeof(text));
    return text_number_after(text, "wchar:", 0);
}

static bool visit_children_of(int64_t pid, int64_t thread, void (*visit)(void *context, int64_t pid),
                              void *context)
{
    char text[2048];
    int length = read_of_thread(pid, thread, "children", text, sizeof(text));

    if (length < 0 || length == sizeof(text) - 1)
        return false;
    for (char *at = text; *at && (thread = strtoll(at, &at, 10)) > 0;)
        visit(context, thread);
    return true;
}

bool process_visit_children(const struct process *process, void (*visit)(void *context, int64_t pid),
                            void *context)
{
    if (process->threads > 1)
        FOR_EACH_OF_PROCESS (thread, process->id.pid, "task")
            if (thread.id != process->id.pid)
                visit_children_of(process->id.pid, thread.id, visit, context);
    return visit_children_of(process->id.pid, process->id.pid, visit, context);
}

double process_thread_cpu_s(int64_t tid)
{
    struct process thread;

    return process_read_thread(tid, tid, &thread) < 0 ? 0 : thread.cpu_s;
}

bool thread_awaits_storage(int64_t pid, const struct process *thread)
{
    /* Clients of these file systems can wait in an ordinary sleep. */
    static const char *const waits[] = {"request_wait_answer", "fuse_simple_request", "ptlrpc", "rpc_wait",
                                        "cxiWait"};
    char text[256];

    if (thread->state == 'S' && read_of_thread(pid, thread->id.pid, "wchan", text, sizeof(text)) > 0)
        for (size_t i = 0; i < COUNT_OF(waits); i++)
            if (strstr(text, waits[i]))
                return true;
    /* Lustre sleeps in state I, which is D without a share in the load average. */
    return thread->state == 'D' || thread->state == 'I';
}

int64_t process_blocked_thread(int64_t pid)
{
    struct process thread;

    FOR_EACH_OF_PROCESS (each, pid, "task")
        if (process_read_thread(pid, each.id, &thread) == 0 && thread_awaits_storage(pid, &thread))
            return each.id;
    return 0;
}

int thread_read_counters(int64_t pid, int64_t tid, struct thread_counters *counters)
{
    char text[16384];
    int r = read_of_thread(pid, tid, "status", text, sizeof(text));
    const char *caught = r < 0 ? NULL : strstr(text, "\nSigCgt:");

    *counters = (struct thread_counters){
        .switches = text_number_after(text, "\nvoluntary_ctxt_switches:", 0) +
                    text_number_after(text, "\nnonvoluntary_ctxt_switches:", 0),
        .traced = text_number_after(text, "\nTracerPid:", 0) != 0,
        .caught_signals = caught ? strtoull(strchr(caught, ':') + 1, NULL, 16) : 0,
    };
    read_of_thread(pid, tid, "io", text, sizeof(text));
    counters->read_bytes = text_number_after(text, "rchar:", 0);
    counters->written_bytes = text_number_after(text, "wchar:", 0);
    return r < 0 ? r : 0;
}

bool process_survives_signal(int64_t pid, int signal)
{
    static const char *const masks[] = {"\nSigCgt:", "\nSigBlk:", "\nSigIgn:"};
    char text[16384] = "";
    uint64_t bits = 0;

    process_read_entry(pid, "status", text, sizeof(text));
    for (size_t i = 0; i < COUNT_OF(masks); i++)
        if (strstr(text, masks[i]))
            bits |= strtoull(strstr(text, masks[i]) + strlen(masks[i]), NULL, 16);
    return bits >> (signal - 1) & 1;
}

bool process_has_variable(int64_t pid, const char *name_and_value)
{
    AUTO_FREE char *environment = NULL;
    size_t length = 0;

    if (process_read_all(pid, "environ", &environment, &length) < 0)
        return false;
    for (size_t at = 0; at < length; at += strlen(environment + at) + 1)
        if (text_equal(environment + at, name_and_value))
            return true;
    return false;
}
