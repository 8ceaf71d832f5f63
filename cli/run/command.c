#include "cli/run/command.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/base/file.h"
#include "common/base/spawn.h"
#include "watchdogd/observe/process_set.h"

static bool same_place(int a, int b)
{
    struct stat first;
    struct stat second;

    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && file_is_same(&first, &second);
}

/* The command stays in our process group, so that it can read the terminal, and Ctrl-C and Ctrl-Z reach it.
 */
int command_start(struct command *command, char *const *argv, struct error *error)
{
    static const int handled[] = {SIGCHLD, SIGCONT, SIGINT,  SIGQUIT, SIGTERM,
                                  SIGHUP,  SIGUSR1, SIGUSR2, SIGPIPE};
    size_t streams = same_place(STDOUT_FILENO, STDERR_FILENO) ? 1 : 2;
    struct process self = {.id.pid = getpid()};
    sigset_t signals;
    sigset_t before;

    process_read(getpid(), &self);
    *command = (struct command){.supervisor = self.id, .status = -1, .signals = -1};
    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < streams; i++)
        if (relay_start(&command->relays[command->relay_count++], i ? STDERR_FILENO : STDOUT_FILENO, error) <
            0)
            return -EIO;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(handled); i++)
        sigaddset(&signals, handled[i]);
    sigprocmask(SIG_BLOCK, &signals, &before);
    command->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (command->signals < 0)
        return fail_errno(error, "cannot receive signals");
    const int ends[] = {-1, command->relays[0].entry, command->relays[streams - 1].entry};
    int r = command->pid = spawn_program((const char *const *)argv, environ, ends, &before);

    for (size_t i = 0; i < streams; i++)
        close_fd(&command->relays[i].entry);
    return r < 0 ? fail(error, r, "cannot run %s: %s", argv[0], strerror(-r)) : 0;
}

static void handle_signal(struct command *command, const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    int status = 0;

    if (signal == SIGCHLD) {
        for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
            if (pid == command->pid)
                command->status = status;
    } else if (signal == SIGCONT) {
        command->resumed = true;
    } else if (signal != SIGPIPE && command->status < 0) {
        command->interrupted |= signal == SIGINT || signal == SIGTERM || signal == SIGQUIT;
        /* The terminal has sent its own to the whole group. */
        if (info->ssi_code != SI_KERNEL)
            kill(command->pid, signal);
    }
}

void command_wait(struct command *command, double timeout_s,
                  void (*output)(void *context, size_t stream, const char *data, size_t length),
                  void *context)
{
    struct pollfd ready[1 + COUNT_OF(command->relays)] = {{.fd = command->signals, .events = POLLIN}};
    struct signalfd_siginfo info;
    char chunk[64 * 1024];

    for (size_t i = 0; i < command->relay_count; i++)
        ready[1 + i] = (struct pollfd){.fd = command->relays[i].copy, .events = POLLIN};
    poll(ready, 1 + command->relay_count, (int)ceil(fmax(timeout_s, 0) * 1000));
    while (read(command->signals, &info, sizeof(info)) == sizeof(info))
        handle_signal(command, &info);
    for (size_t i = 0; i < command->relay_count; i++) {
        ssize_t got = ready[1 + i].revents ? read(command->relays[i].copy, chunk, sizeof(chunk)) : -1;

        if (got > 0)
            output(context, i, chunk, (size_t)got);
        else if (got == 0)
            close_fd(&command->relays[i].copy);
    }
}

void command_flush(struct command *command)
{
    for (size_t i = 0; i < command->relay_count; i++)
        close_fd(&command->relays[i].control);
}

bool command_is_flushed(const struct command *command)
{
    return command->relays[0].copy < 0 && command->relays[command->relay_count - 1].copy < 0;
}

bool command_is_held_up(const struct command *command)
{
    return *command->relays[0].held_up || *command->relays[command->relay_count - 1].held_up;
}

size_t command_signal_all(const struct command *command, int signal)
{
    CLEANUP(process_set_free) struct process_set processes = {0};
    size_t living = 0;

    process_set_from_ancestry(&processes, &command->supervisor, 1, NULL);
    for (size_t i = 0; i < processes.count; i++)
        if (processes.member[i].state != 'Z')
            living += kill((pid_t)processes.member[i].id.pid, signal) == 0;
    return living;
}

void command_close(struct command *command)
{
    for (size_t i = 0; i < command->relay_count; i++)
        relay_close(&command->relays[i]);
    close_fd(&command->signals);
}
