#include "common/base/capture.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

enum { OUTPUT_MAX = 1 << 20, DYING_MS = 200, PAUSE_US = 50 };

static int64_t now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Not fork: slurmstepd has threads. */
static int spawn(char *const *argv, char *const *environment, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int r = posix_spawnp(pid, argv[0], &actions, NULL, argv, environment);

    posix_spawn_file_actions_destroy(&actions);
    return -r;
}

static int drain(int fd, char *text, int64_t end_ms)
{
    struct pollfd wait = {.fd = fd, .events = POLLIN};
    size_t used = 0;

    for (int64_t left = 0; (left = end_ms - now_ms()) > 0;) {
        if (poll(&wait, 1, (int)left) <= 0)
            continue;
        ssize_t got = read(fd, text + used, OUTPUT_MAX - used);

        if (got < 0 && errno != EINTR)
            return errno_code();
        used += got > 0 ? (size_t)got : 0;
        text[used] = '\0';
        if (got == 0)
            return used == OUTPUT_MAX ? -EFBIG : 0;
    }
    return -ETIMEDOUT;
}

/* A child that is stuck on a dead mount is left behind. One that somebody else reaped counts as having done
 * well. */
static int reap(pid_t pid, int64_t end_ms)
{
    int status = 0;

    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (now_ms() > end_ms)
            return -ETIMEDOUT;
        usleep(PAUSE_US);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int capture(char *const *argv, char *const *environment, int deadline_ms, char **output, struct error *error)
{
    int64_t end_ms = now_ms() + deadline_ms;
    AUTO_FREE char *text = malloc(OUTPUT_MAX + 1);
    int ends[2];
    pid_t pid = 0;

    if (!text)
        return fail_memory(error);
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(error, "cannot run %s", argv[0]);
    AUTO_CLOSE int reader = ends[0];
    int r = spawn(argv, environment, ends[1], &pid);

    close(ends[1]);
    if (r < 0)
        return fail(error, r, "cannot run %s: %s", argv[0], strerror(-r));
    r = drain(reader, text, end_ms);
    if (r == 0)
        r = reap(pid, end_ms);
    if (r < 0) {
        kill(pid, SIGKILL);
        reap(pid, now_ms() + DYING_MS);
        return fail(error, r, "no answer from %s: %s", argv[0], strerror(-r));
    }
    *output = text;
    text = NULL;
    return r;
}
