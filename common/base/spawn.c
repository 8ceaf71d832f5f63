#include "common/base/spawn.h"

#include <math.h>
#include <poll.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/base/duration.h"
#include "common/base/fields.h"
#include "common/base/file.h"
#include "common/base/text.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

enum { OUTPUT_MAX = 64 << 20, CAUSE_MAX = 240 };
/* A nap that took longer than this was a suspension. */
static const double nap_max_s = 1;
static const double dying_s = 0.1;

struct deadline deadline_of(double seconds)
{
    return (struct deadline){seconds, 0, clock_steady_s()};
}

static bool nap(struct deadline *deadline, double seconds, int waker)
{
    ppoll(&(struct pollfd){.fd = waker, .events = POLLIN}, 1, &(struct timespec){0, (long)(1e9 * seconds)},
          NULL);
    double now_s = clock_steady_s();

    deadline->spent_s += fmin(now_s - deadline->at_s, nap_max_s);
    deadline->at_s = now_s;
    return deadline->spent_s < deadline->limit_s;
}

bool deadline_nap(struct deadline *deadline)
{
    /* A fiftieth of the wait so far: a short wait ends promptly, and a long one costs little. */
    return nap(deadline, fmin(fmax(deadline->spent_s / 50, 0.0005), 0.03), -1);
}

char **spawn_environment(const struct spawn *child)
{
    char *const *from = child->environment ? child->environment : environ;
    size_t count = 0;
    size_t kept = 0;

    while (from && from[count])
        count++;
    char **environment = calloc(count + 2, sizeof(*environment));

    if (environment && child->variable)
        environment[kept++] = (char *)child->variable;
    for (size_t i = 0; environment && i < count; i++)
        if (!(child->withholds && child->withholds(from[i])) &&
            !(child->variable && strncmp(from[i], child->variable, strcspn(child->variable, "=") + 1) == 0))
            environment[kept++] = from[i];
    return environment;
}

static int run_copy(const struct spawn *child, char **environment)
{
    struct error error;

    if (child->work) {
        char *text = json_dumps(child->work(child->context), JSON_COMPACT | JSON_REAL_PRECISION(15));

        _exit(!text || file_write_all(STDOUT_FILENO, text, strlen(text)) < 0);
    }
    int program = open(child->argv[0], O_PATH | O_CLOEXEC);

    if (program < 0 || (child->before_exec(child->context, &error) == 0 &&
                        fexecve(program, (char **)child->argv, environment)))
        error_write(&error, errno, "cannot run %s", child->argv[0]);
    file_write_all(STDERR_FILENO, error.text, strlen(error.text));
    return EXIT_FAILURE;
}

pid_t spawn_program(const char *const *argv, char *const *environment, const int streams[3],
                    const sigset_t *mask)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    pid_t pid = 0;

    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (streams[fd] >= 0)
            posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
    int r = posix_spawnp(&pid, argv[0], &actions, &attributes, (char *const *)argv, environment);

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return r ? -r : pid;
}

static pid_t start(const struct spawn *child)
{
    AUTO_FREE char **environment = spawn_environment(child);
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    const int streams[] = {child->input ? child->input : nothing, child->output_fd, child->errors_fd};
    sigset_t none;

    if (!environment || nothing < 0)
        return errno_code();
    sigemptyset(&none);
    /* Not fork: slurmstepd has threads. */
    if (!child->work && !child->before_exec)
        return spawn_program(child->argv, environment, streams, &none);
    pid_t pid = fork();

    if (pid != 0)
        return pid < 0 ? errno_code() : pid;
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (dup2(streams[fd], fd) < 0)
            _exit(EXIT_FAILURE);
    _exit(run_copy(child, environment));
}

struct spawn *spawn_start(struct spawn *child)
{
    /* Not pipes: Podman leaves a process behind that could hold one open. */
    child->output_fd = file_in_memory("", 0);
    child->errors_fd = file_in_memory("", 0);
    child->pid = child->output_fd < 0   ? child->output_fd
                 : child->errors_fd < 0 ? child->errors_fd
                                        : start(child);
    return child;
}

/* A child that somebody else has reaped counts as having done well. Before Linux 5.3 there is no pidfd. */
static int await_end(struct spawn *child, struct deadline *deadline)
{
    AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, child->pid, 0);

    for (bool in_time = true; waitpid(child->pid, &child->status, WNOHANG) == 0;) {
        if (!in_time)
            return -ETIMEDOUT;
        if (lseek(child->output_fd, 0, SEEK_CUR) > OUTPUT_MAX ||
            lseek(child->errors_fd, 0, SEEK_CUR) > OUTPUT_MAX)
            return -EFBIG;
        in_time = pidfd < 0
                      ? deadline_nap(deadline)
                      : nap(deadline, fmax(0, fmin(0.05, deadline->limit_s - deadline->spent_s)), pidfd);
    }
    return 0;
}

/* Warnings come first, and the cause last. Podman marks the cause, which can have several lines. */
static int explain(const struct spawn *child, const char *name, struct error *error)
{
    char text[sizeof(child->errors)];
    char *all = text_trim(memcpy(text, child->errors, sizeof(text)));
    char *cause = strstr(all, "\nError: ");

    if (!all[0] && WIFSIGNALED(child->status))
        return fail(error, -ECHILD, "%s was killed by signal %d", name, WTERMSIG(child->status));
    if (!all[0])
        return fail(error, -ECHILD, "%s ended with status %d", name, WEXITSTATUS(child->status));
    if (!cause)
        cause = text_after(all, "Error: ") || !strchr(all, '\n') ? all : strrchr(all, '\n');
    cause = text_trim(cause);
    if (text_after(cause, "Error: "))
        cause += strlen("Error: ");
    for (char *line_end = strchr(cause, '\n'); line_end; line_end = strchr(line_end, '\n'))
        *line_end = ' ';
    /* Go's errors end with their cause. */
    size_t length = strlen(cause);

    return fail(error, -ECHILD, "%s%s", length > CAUSE_MAX ? "..." : "",
                cause + (length > CAUSE_MAX ? length - CAUSE_MAX : 0));
}

static int finish(struct spawn *child, struct deadline *deadline, char **output, struct error *error)
{
    AUTO_CLOSE int output_fd = child->output_fd;
    AUTO_CLOSE int errors_fd = child->errors_fd;
    const char *name = child->argv ? basename(child->argv[0]) : "the process";
    const off_t kept = sizeof(child->errors) - 1;
    size_t length = 0;

    if (child->pid < 0)
        return fail(error, child->pid, "cannot run %s: %s", name, strerror(-child->pid));
    int r = await_end(child, deadline);

    if (r < 0) {
        child->output_fd = child->errors_fd = -1;
        if (!child->grace_s || kill(child->pid, SIGTERM) < 0 ||
            await_end(child, DEADLINE(child->grace_s)) < 0) {
            kill(child->pid, SIGKILL);
            await_end(child, DEADLINE(fmax(child->grace_s, dying_s)));
        }
        return fail(error, r, "%s %s", name, r == -EFBIG ? "wrote too much" : "did not end in time");
    }
    off_t size = lseek(errors_fd, 0, SEEK_END);
    ssize_t got = pread(errors_fd, child->errors, (size_t)kept, size > kept ? size - kept : 0);

    child->errors[got > 0 ? got : 0] = '\0';
    lseek(output_fd, 0, SEEK_SET);
    if (output && (r = file_read_all(output_fd, OUTPUT_MAX, output, &length)) < 0)
        return fail(error, r, "cannot read what %s wrote: %s", name, strerror(-r));
    return child->status == 0 ? 0 : explain(child, name, error);
}

int spawn_run(struct spawn *child, struct deadline *deadline, char **output, struct error *error)
{
    return finish(spawn_start(child), deadline, output, error);
}

int spawn_reply(struct spawn *child, struct deadline *deadline, json_t **reply, struct error *error)
{
    AUTO_FREE char *text = NULL;
    int r = finish(child, deadline, &text, error);
    AUTO_JSON json_t *answer = text ? json_loads(text, 0, NULL) : NULL;
    int code = -(int)json_integer_value(json_object_get(answer, "errno"));

    /* Our programs limit their own time with an alarm. */
    if (!answer && (r == -ETIMEDOUT || (WIFSIGNALED(child->status) && WTERMSIG(child->status) == SIGALRM)))
        return fail(error, -ETIMEDOUT, "no answer came in time");
    if (!answer && WIFSIGNALED(child->status))
        return fail(error, -ECHILD, "the process was killed by signal %d", WTERMSIG(child->status));
    if (!answer)
        return r < 0 ? r : fail(error, -ECHILD, "the process ended with no answer");
    if (json_object_get(answer, "error"))
        return fail(error, code < 0 ? code : -EIO, "%s", json_text_at(answer, "error"));
    *reply = json_incref(answer);
    return 0;
}
