#include "common/base/aside.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "common/base/duration.h"
#include "common/base/fields.h"
#include "common/base/file.h"

enum { REAP_TRIES = 200, REAP_STEP_US = 500 };

bool aside_fork(struct aside *aside)
{
    int ends[2];

    aside->reply = -1;
    if (pipe2(ends, O_CLOEXEC) < 0) {
        aside->pid = errno_code();
        return false;
    }
    aside->pid = fork();
    if (aside->pid == 0) {
        /* A child that is stuck must not hold the caller's output open. */
        int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);

        if (dup2(ends[1], STDOUT_FILENO) < 0 || dup2(nothing, STDERR_FILENO) < 0)
            _exit(EXIT_FAILURE);
        return true;
    }
    if (aside->pid < 0)
        aside->pid = errno_code();
    aside->reply = ends[0];
    close(ends[1]);
    return false;
}

void aside_start(struct aside *aside, json_t *(*work)(const void *context), const void *context)
{
    if (!aside_fork(aside))
        return;
    char *text = json_dumps(work(context), JSON_COMPACT | JSON_REAL_PRECISION(15));

    _exit(!text || file_write_all(STDOUT_FILENO, text, strlen(text)) < 0);
}

struct source {
    int fd;
    double until_s;
    bool late;
};

static size_t read_some(void *buffer, size_t size, void *context)
{
    struct source *source = context;
    struct pollfd wait = {.fd = source->fd, .events = POLLIN};
    int ready = 0;

    do
        ready = poll(&wait, 1, (int)ceil(1e3 * fmax(0, source->until_s - clock_steady_s())));
    while (ready < 0 && errno == EINTR);
    source->late = ready == 0;
    return ready > 0 ? (size_t)read(source->fd, buffer, size) : (size_t)-1;
}

/* Returns its status, or 0 if it is stuck in the kernel and stays behind. */
static int reap(pid_t pid)
{
    int status = 0;

    for (int i = 0; i < REAP_TRIES && waitpid(pid, &status, WNOHANG) == 0; i++)
        usleep(REAP_STEP_US);
    return status;
}

int aside_finish(struct aside *aside, double until_s, json_t **reply, struct error *error)
{
    AUTO_CLOSE int fd = take_fd(&aside->reply);
    struct source source = {.fd = fd, .until_s = until_s};

    if (aside->pid < 0)
        return fail(error, aside->pid, "cannot start a process: %s", strerror(-aside->pid));
    AUTO_JSON json_t *answer = json_load_callback(read_some, &source, 0, NULL);

    if (source.late)
        kill(aside->pid, SIGKILL);
    int status = reap(aside->pid);

    if (!answer && (source.late || (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)))
        return fail(error, -ETIMEDOUT, "no answer came in time");
    if (!answer && WIFSIGNALED(status))
        return fail(error, -ECHILD, "the process was killed by signal %d", WTERMSIG(status));
    if (!answer)
        return fail(error, -ECHILD, "the process ended with status %d and no answer", WEXITSTATUS(status));
    if (json_object_get(answer, "error")) {
        int code = -(int)json_integer_value(json_object_get(answer, "errno"));

        return fail(error, code < 0 ? code : -EIO, "%s", json_text_at(answer, "error"));
    }
    *reply = json_incref(answer);
    return 0;
}
