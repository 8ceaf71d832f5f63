#include "spank_prebench/image/tool.h"

#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/base/duration.h"
#include "common/base/file.h"
#include "common/base/text.h"

enum { OUTPUT_MAX = 64 << 20, COMPLAINT_MAX = 4096, CAUSE_MAX = 240 };
/* A nap that took longer than this was a suspension. */
static const double nap_max_s = 1;
static const double dying_s = 2;

struct deadline deadline_of(double seconds)
{
    return (struct deadline){seconds, 0, clock_steady_s()};
}

bool deadline_nap(struct deadline *deadline)
{
    /* A fiftieth of the wait so far: a short wait ends promptly, and a long one costs little. */
    usleep((useconds_t)(1e6 * fmin(fmax(deadline->spent_s / 50, 0.002), 0.03)));
    double now_s = clock_steady_s();

    deadline->spent_s += fmin(now_s - deadline->at_s, nap_max_s);
    deadline->at_s = now_s;
    return deadline->spent_s < deadline->limit_s;
}

/* Not fork: slurmstepd has threads. */
static int spawn(const struct tool_call *call, int output, int errors, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;

    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    if (call->input)
        posix_spawn_file_actions_adddup2(&actions, call->input, STDIN_FILENO);
    else
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int r = posix_spawnp(pid, call->argv[0], &actions, &attributes, (char *const *)call->argv,
                         call->environment ? call->environment : environ);

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return -r;
}

static bool await_end(pid_t pid, struct deadline *deadline, int *status)
{
    while (waitpid(pid, status, WNOHANG) == 0)
        if (!deadline_nap(deadline))
            return false;
    return true;
}

/* Podman tidies up on SIGTERM. What SIGKILL does not end is stuck on a dead mount, and is left behind. */
static void end(pid_t pid)
{
    static const int signals[] = {SIGTERM, SIGKILL};
    int status = 0;

    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct deadline deadline = deadline_of(dying_s);

        kill(pid, signals[i]);
        if (await_end(pid, &deadline, &status))
            return;
    }
}

/* Warnings come first, and the cause last. */
static int complain(const char *name, int errors, int status, struct error *error)
{
    char text[COMPLAINT_MAX + 1] = "";
    off_t size = lseek(errors, 0, SEEK_END);

    if (pread(errors, text, COMPLAINT_MAX, size > COMPLAINT_MAX ? size - COMPLAINT_MAX : 0) <= 0)
        return fail(error, -ECHILD, "%s ended with %s %d", name, WIFEXITED(status) ? "status" : "signal",
                    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    char *all = text_trim(text);
    char *cause = strstr(all, "\nError: ");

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

int tool_run(const struct tool_call *call, struct deadline *deadline, char **output, struct error *error)
{
    /* Not pipes: Podman leaves a process behind that could hold one open. */
    AUTO_CLOSE int written = memfd_create("output", MFD_CLOEXEC);
    AUTO_CLOSE int errors = memfd_create("errors", MFD_CLOEXEC);
    const char *name = basename(call->argv[0]);
    size_t length = 0;
    pid_t pid = 0;
    int status = 0;
    int r = written < 0 || errors < 0 ? errno_code() : spawn(call, written, errors, &pid);

    if (r < 0)
        return fail(error, r, "cannot run %s: %s", name, strerror(-r));
    if (!await_end(pid, deadline, &status)) {
        end(pid);
        return fail(error, -ETIMEDOUT, "%s did not end in time", name);
    }
    lseek(written, 0, SEEK_SET);
    if (output && (r = file_read_all(written, OUTPUT_MAX, output, &length)) < 0)
        return fail(error, r, "cannot read what %s wrote: %s", name, strerror(-r));
    return status == 0 ? 0 : complain(name, errors, status, error);
}
