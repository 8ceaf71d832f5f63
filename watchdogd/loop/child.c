#include "watchdogd/loop/child.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/queue.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/slurm/command.h"
#include "watchdogd/loop/timer.h"

/* Output has room for squeue's rows on a large array. A user's stuck children are limited so that a dead
 * mount cannot fill the process table; for each kind of request, so that a dead store stops no follower. */
enum { OUTPUT_MAX = 16 << 20, STUCK_MAX = 8, CANNOT_START = 127 };
static const double stuck_after_s = 5;

struct child {
    LIST_ENTRY(child) link; /* once it is abandoned */
    double abandoned_s;
    uid_t uid;
    pid_t pid;
    int output, errors;
    char name[64];
    char command[24];
    sd_event_source *exit;
    struct timer deadline;
    struct child **slot;
    child_done *done;
    void *context;
    struct child_result result;
};

static LIST_HEAD(, child) abandoned;

static void child_free(struct child *child)
{
    if (child->abandoned_s > 0)
        LIST_REMOVE(child, link);
    sd_event_source_unref(child->exit);
    timer_stop(&child->deadline);
    close_fd(&child->output);
    close_fd(&child->errors);
    free(child);
}

/* Lets go of the child; one that is still running is killed, and freed once it has been reaped. */
static void release(struct child *child)
{
    if (child->slot)
        *child->slot = NULL;
    if (child->pid <= 0) {
        child_free(child);
        return;
    }
    kill(-child->pid, SIGKILL);
    kill(child->pid, SIGKILL);
    timer_stop(&child->deadline);
    child->abandoned_s = clock_steady_s();
    LIST_INSERT_HEAD(&abandoned, child, link);
}

/* The descriptor shares its offset with the child's, which so tells how much was written. */
static char *read_written(int fd)
{
    off_t length = fd < 0 ? 0 : lseek(fd, 0, SEEK_CUR);
    size_t size = length > 0 && length <= OUTPUT_MAX ? (size_t)length : 0;
    char *text = calloc(1, size + 1);

    if (text && size && pread(fd, text, size, 0) < 0)
        text[0] = '\0';
    return text;
}

static void deliver(void *context)
{
    struct child *child = context;
    AUTO_FREE char *output = read_written(child->output);
    struct child_result result = child->result;
    child_done *done = child->done;
    char nothing[] = "";

    context = child->context;
    result.output = output ? output : nothing;
    release(child);
    if (done)
        done(context, &result);
}

/* Warnings come first, such as those of Slurm's commands about slurm.conf. scontrol gives a cause in two
 * lines.
 */
static char *last_two_lines(char *errors)
{
    char *text = text_trim(errors);
    char *last = strrchr(text, '\n');

    if (last)
        *last = ' ';
    return strchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
}

static int on_child_exit(sd_event_source *source, const siginfo_t *info, void *context)
{
    struct child *child = context;

    child->pid = 0;
    if (child->abandoned_s > 0) {
        child_free(child);
        return 0;
    }
    if (info->si_code != CLD_EXITED || info->si_status != 0) {
        AUTO_FREE char *errors = read_written(child->errors);
        char *cause = errors ? last_two_lines(errors) : NULL;

        if (cause && cause[0])
            error_write(&child->result.error, 0, "%s: %s", child->name, cause);
        else
            error_write(&child->result.error, 0, "%s ended with %s %d", child->name,
                        info->si_code == CLD_EXITED ? "status" : "signal", info->si_status);
        child->result.code = -ECHILD;
    }
    deliver(child);
    return 0;
}

static void on_deadline(void *context)
{
    struct child *child = context;

    child->result.code = fail(&child->result.error, -ETIMEDOUT, "%s did not answer in time", child->name);
    deliver(child);
}

/* Files in memory need no event source, and sealing them bounds what a child can write. */
static int make_buffer(const char *contents)
{
    AUTO_CLOSE int fd = memfd_create("prebench", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (fd < 0 ||
        (contents ? file_write_all(fd, contents, strlen(contents)) : ftruncate(fd, OUTPUT_MAX)) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_GROW) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return -1;
    return take_fd(&fd);
}

/* No child may speak for the daemon. */
static bool is_withheld(const char *variable)
{
    return slurm_variable_interferes(variable) || text_after(variable, "NOTIFY_SOCKET=") ||
           text_after(variable, "WATCHDOG_") || text_after(variable, "JOURNAL_STREAM=");
}

static void execute(const struct child_spec *spec)
{
    char *const *argv = (char *const *)spec->argv;
    AUTO_FREE char **environment =
        spawn_environment(&(struct spawn){.withholds = is_withheld, .variable = spec->variable});

    if (spec->program)
        fexecve(spec->program, argv, (char *[]){NULL});
    else if (environment)
        execvpe(argv[0], argv, environment);
}

static void become_child(const struct child_spec *spec, const struct child *child, int input)
{
    sigset_t none;
    int r = 0;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    /* Without a terminal of the admin's, and in a group that one signal reaches. */
    setsid();
    if (dup2(input, STDIN_FILENO) < 0 ||
        dup2(spec->output_fd ? spec->output_fd : child->output, STDOUT_FILENO) < 0 ||
        dup2(child->errors, STDERR_FILENO) < 0 || (spec->dir ? fchdir(spec->dir) : chdir("/")) < 0)
        _exit(CANNOT_START);
    if (spec->identity)
        r = identity_assume(spec->identity);
    if (!spec->outlives)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (r == 0)
        execute(spec);
    dprintf(STDERR_FILENO, "cannot start: %s\n", strerror(r < 0 ? -r : errno));
    _exit(CANNOT_START);
}

static int count_stuck(const struct child *like)
{
    const struct child *child = NULL;
    int count = 0;

    LIST_FOREACH (child, &abandoned, link)
        count += child->uid == like->uid && text_equal(child->command, like->command) &&
                 clock_steady_s() - child->abandoned_s > stuck_after_s;
    return count;
}

static int spawn(sd_event *event, const struct child_spec *spec, struct child *child)
{
    AUTO_CLOSE int input = spec->input_fd ? -1 : make_buffer(spec->input ? spec->input : "");
    struct error *error = &child->result.error;

    if (spec->program && count_stuck(child) >= STUCK_MAX)
        return fail(error, -EBUSY, "this user's earlier helpers are stuck, perhaps on a dead mount");
    child->output = make_buffer(NULL);
    child->errors = make_buffer(NULL);
    if ((input < 0 && !spec->input_fd) || child->output < 0 || child->errors < 0 || (child->pid = fork()) < 0)
        return fail_errno(error, "cannot start %s", child->name);
    if (child->pid == 0)
        become_child(spec, child, spec->input_fd ? spec->input_fd : input);
    int r = sd_event_add_child(event, &child->exit, child->pid, WEXITED, on_child_exit, child);

    return r < 0 ? fail(error, r, "cannot wait for %s: %s", child->name, strerror(-r)) : 0;
}

void child_start(sd_event *event, const struct child_spec *spec, struct child **slot, child_done *done,
                 void *context)
{
    struct child *child = malloc(sizeof(*child));

    if (!child) {
        sd_event_exit(event, -ENOMEM);
        return;
    }
    *child = (struct child){.output = -1, .errors = -1, .slot = slot, .done = done, .context = context};
    child->uid = spec->identity ? spec->identity->uid : geteuid();
    TEXT_SET(child->name, spec->argv[0]);
    TEXT_SET(child->command, spec->argv[1]);
    if (slot)
        *slot = child;
    child->result.code = spawn(event, spec, child);
    if (child->result.code < 0)
        timer_set(&child->deadline, event, 0, deliver, child);
    else if (spec->timeout_s > 0)
        timer_set(&child->deadline, event, spec->timeout_s, on_deadline, child);
}

void child_reassign(sd_event *event, struct child **from, double timeout_s, struct child **slot,
                    child_done *done, void *context)
{
    struct child *child = *from;

    *from = NULL;
    *slot = child;
    child->slot = slot;
    child->done = done;
    child->context = context;
    timer_set(&child->deadline, event, timeout_s, on_deadline, child);
}

void child_cancel(struct child **slot)
{
    if (*slot)
        release(*slot);
}
