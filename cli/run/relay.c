#include "cli/run/relay.h"

#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/linux/process.h"

/* A watcher that takes no copy for this long misses output until it catches up. A command that has ended may
 * have left children writing; only as much as a pipe can hold is still its own. */
enum { COPY_DEADLINE_MS = 1000, CHUNK = 64 * 1024, FLUSH_CHUNKS = 256 };

struct pump {
    int source, destination, copy, control;
    volatile bool *held_up;
    bool copy_stuck;
};

static void copy_to_watcher(struct pump *pump, const char *data, size_t length)
{
    while (length > 0 && pump->copy >= 0) {
        struct pollfd room = {.fd = pump->copy, .events = POLLOUT};

        pump->copy_stuck = poll(&room, 1, pump->copy_stuck ? 0 : COPY_DEADLINE_MS) <= 0;
        ssize_t wrote = pump->copy_stuck ? -1 : write(pump->copy, data, length);

        if (wrote < 0)
            return;
        data += wrote;
        length -= (size_t)wrote;
    }
}

/* The destination may have been left non-blocking by another program. */
static bool pass_on(int destination, const char *data, size_t length)
{
    while (length > 0) {
        ssize_t wrote = write(destination, data, length);

        if (wrote < 0 && errno != EAGAIN)
            return false;
        if (wrote < 0)
            poll(&(struct pollfd){.fd = destination, .events = POLLOUT}, 1, -1);
        data += wrote > 0 ? wrote : 0;
        length -= wrote > 0 ? (size_t)wrote : 0;
    }
    return true;
}

/* Returns 1 if it moved something, 0 if there was nothing, and -1 when either end has closed. */
static int move_chunk(struct pump *pump)
{
    char chunk[CHUNK];
    ssize_t got = read(pump->source, chunk, sizeof(chunk));

    if (got <= 0)
        return got < 0 && errno == EAGAIN ? 0 : -1;
    *pump->held_up = true;
    bool passed = pass_on(pump->destination, chunk, (size_t)got);

    *pump->held_up = false;
    copy_to_watcher(pump, chunk, (size_t)got);
    return passed ? 1 : -1;
}

static void pump_until_closed(struct pump *pump)
{
    for (int moved = 0; moved >= 0;) {
        struct pollfd ready[] = {{.fd = pump->source, .events = POLLIN},
                                 {.fd = pump->control, .events = POLLIN}};

        poll(ready, COUNT_OF(ready), -1);
        moved = move_chunk(pump);
        if (!ready[1].revents)
            continue;
        for (int i = 0; i < FLUSH_CHUNKS && moved > 0; i++)
            moved = move_chunk(pump);
        close_fd(&pump->copy);
        close_fd(&pump->control);
    }
}

/* It keeps only its own four descriptors, or other readers would never see their end of file. */
static void become_relay(struct pump *pump)
{
    static const int ignored[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE, SIGUSR1, SIGUSR2, SIGTSTP};

    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    FOR_EACH_OF_PROCESS (each, PROCESS_SELF, "fd") {
        int fd = (int)each.id;

        if (fd != dirfd(each.dir) && fd != pump->source && fd != pump->destination && fd != pump->copy &&
            fd != pump->control)
            close(fd);
    }
    fcntl(pump->source, F_SETFL, O_NONBLOCK);
    pump_until_closed(pump);
}

/* On a pipe a program would hold its lines back in a buffer, and drop its colours and bars. */
static int open_channel(int destination, int ends[2])
{
    struct termios mode;
    struct winsize size = {0};

    if (tcgetattr(destination, &mode) < 0)
        return pipe2(ends, O_CLOEXEC);
    mode.c_oflag &= ~(tcflag_t)OPOST;
    ioctl(destination, TIOCGWINSZ, &size);
    if (openpty(&ends[0], &ends[1], NULL, &mode, &size) < 0)
        return pipe2(ends, O_CLOEXEC);
    return fcntl(ends[1], F_SETFD, FD_CLOEXEC);
}

int relay_start(struct relay *relay, int destination, struct error *error)
{
    int channel[2] = {-1, -1};
    int copy[2] = {-1, -1};
    int control[2] = {-1, -1};
    void *shared = mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status = 1;
    bool ready = shared != MAP_FAILED && open_channel(destination, channel) == 0 &&
                 pipe2(copy, O_CLOEXEC | O_NONBLOCK) == 0 && pipe2(control, O_CLOEXEC) == 0;
    pid_t parent = ready ? fork() : -1;

    if (parent == 0) {
        pid_t pid = fork();

        if (pid == 0)
            become_relay(&(struct pump){channel[0], destination, copy[1], control[0], shared, false});
        _exit(pid < 0);
    }
    if (parent > 0)
        waitpid(parent, &status, 0);
    close_fd(&channel[0]);
    close_fd(&copy[1]);
    close_fd(&control[0]);
    *relay = (struct relay){channel[1], copy[0], control[1], shared == MAP_FAILED ? NULL : shared};
    return status == 0 ? 0 : fail_errno(error, "cannot relay the command's output");
}

void relay_close(struct relay *relay)
{
    close_fd(&relay->entry);
    close_fd(&relay->copy);
    close_fd(&relay->control);
    if (relay->held_up)
        munmap((void *)relay->held_up, sizeof(bool));
    relay->held_up = NULL;
}
