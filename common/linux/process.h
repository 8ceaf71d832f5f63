/* Processes and threads, as /proc shows them. Wherever a pid is asked for, PROCESS_SELF is the caller. */
#pragma once

#include "common/base/fields.h"
#include "common/base/file.h"

/* The most slurmstepd processes of one job that are followed on a node. */
enum { ROOTS_MAX = 64 };

enum { RUN_MARK_SIZE = 20 };

enum { PROCESS_SELF = INT32_MIN };

/* With its start time, a pid names one process for the whole boot. */
struct process_id {
    int64_t pid;
    int64_t started;
};
extern const struct field process_id_fields[];

struct process {
    struct process_id id;
    int64_t parent;
    int64_t session;
    int64_t threads;
    char name[16];
    char state;
    int cpu; /* where it last ran, or -1 */
    double own_cpu_s;
    double cpu_s; /* this and the faults include the children that it has waited for */
    double minor_faults, major_faults;
    double memory_bytes; /* resident */
};

/* The path of a file in its folder of /proc. */
void process_path(char *path, size_t size, int64_t pid, const char *format, ...) PRINTF(4, 5);
/* A path as the process knows it: without a leading /proc/PID/root. */
const char *process_path_without_root(const char *path);
#define PROCESS_PATH(array, pid, ...) process_path(array, sizeof(array), pid, __VA_ARGS__)
/* Such a file, as file_read_start, file_read_all and stat give it. */
int process_read_entry(int64_t pid, const char *entry, char *text, size_t size);
int process_read_all(int64_t pid, const char *entry, char **data, size_t *length);
int process_stat_entry(int64_t pid, const char *entry, struct stat *status);

/* A walk over the numbers in a folder of /proc, in rising order. `dir` is NULL if the folder cannot be read.
 */
struct proc_walk {
    DIR *dir;
    int64_t id;
    ino_t inode;
};
/* Over "task" or "fd" of a process, or over all processes if `entry` is NULL. */
struct proc_walk proc_walk_begin(int64_t pid, const char *entry);
bool proc_walk_next(struct proc_walk *walk);
void proc_walk_end(struct proc_walk *walk);
#define FOR_EACH_OF_PROCESS(walk, pid, entry)                                                                \
    for (CLEANUP(proc_walk_end) struct proc_walk walk = proc_walk_begin(pid, entry); proc_walk_next(&(walk));)
#define FOR_EACH_PROCESS(walk) FOR_EACH_OF_PROCESS (walk, 0, NULL)

int process_parse_stat(const char *text, struct process *process);
int process_read(int64_t pid, struct process *process);
/* The figures of one thread alone. */
int process_read_thread(int64_t pid, int64_t tid, struct process *thread);
bool process_lives(const struct process_id *id);
/* The slurmstepd whose task this process is, or 0. A user's process of that name does not count. */
pid_t task_stepd(pid_t pid);
/* From its title, "slurmstepd: [JOB.STEP]"; zero for any other. *step is -1 for a step that has a name. */
int64_t stepd_job(int64_t stepd, int64_t *step);

/* Bytes that it and the children it has waited for passed to read and to write; zero where unknown. */
int process_read_io(int64_t pid, int64_t *read_bytes, int64_t *written_bytes);
/* Whether the kernel refuses us its descriptors, its I/O and its waits. It does so if the process has another
 * uid or gid, as after sg, runs a set-id or unreadable program, or is in a user namespace that root made. */
bool process_is_closed(int64_t pid);
/* Whether it exists, and the mount option hidepid keeps all of its folder from us. */
bool process_is_hidden(int64_t pid);
/* Whether hidepid applies to the caller. It hides other users' processes, and the caller's closed ones. */
bool proc_hides_processes(void);
/* What its main thread itself has passed to write. */
int64_t process_own_written_bytes(int64_t pid);
/* Returns false if they cannot all be listed. */
bool process_visit_children(const struct process *process, void (*visit)(void *context, int64_t pid),
                            void *context);
/* Whether it waits for a disk or a file server. */
bool thread_awaits_storage(int64_t pid, const struct process *thread);
/* Such a thread, or 0. */
int64_t process_blocked_thread(int64_t pid);
/* Without that of its process's other threads; zero if it has gone. */
double process_thread_cpu_s(int64_t tid);
/* Whether it has a handler for the signal, or has blocked it, as for sigwait, or ignores it. */
bool process_survives_signal(int64_t pid, int signal);
bool process_has_variable(int64_t pid, const char *name_and_value);

struct thread_counters {
    int64_t switches; /* how often it has left a CPU */
    int64_t read_bytes, written_bytes;
    bool traced;
    uint64_t caught_signals; /* bit 0 is for signal 1 */
};
int thread_read_counters(int64_t pid, int64_t tid, struct thread_counters *counters);

/* A process's arguments or its environment. Start from zeros. */
struct proc_cmdline {
    char **word; /* ends with NULL */
    size_t count;
    char *data;
};

/* `entry` is "cmdline" or "environ". */
int proc_cmdline_read(int64_t pid, const char *entry, struct proc_cmdline *words);
/* The word that follows the first `option`, or "". */
const char *proc_cmdline_value(const struct proc_cmdline *words, const char *option);
void proc_cmdline_free(struct proc_cmdline *words);
