#include "watchdogd/helper/confine.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/base/duration.h"
#include "watchdogd/observe/process_set.h"

enum { NICENESS = 10, CPU_MAX_S = 300, DATA_MAX_MIB = 2048, DYING_MAX_S = 20, PAUSE_US = 10000 };

static int take_limits(void)
{
    static const struct {
        int resource;
        rlim_t max;
    } limits[] = {
        {RLIMIT_CPU, CPU_MAX_S},
        {RLIMIT_NICE, 0},
        {RLIMIT_CORE, 0},
#ifndef __SANITIZE_ADDRESS__ /* its shadow memory counts as data */
        {RLIMIT_DATA, (rlim_t)DATA_MAX_MIB << 20},
#endif
    };
    struct rlimit old;

    setpriority(PRIO_PROCESS, 0, NICENESS);
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (getrlimit(limits[i].resource, &old) < 0 ||
            (old.rlim_max > limits[i].max &&
             setrlimit(limits[i].resource, &(struct rlimit){limits[i].max, limits[i].max}) < 0))
            return errno_code();
    return 0;
}

/* Only children are killed, since their pids cannot be reused before we reap them. Their own children then
 * become ours. One that is stuck on a dead mount is left behind. */
static void kill_descendants(void)
{
    double end_s = clock_steady_s() + DYING_MAX_S;
    struct process self = {0};

    process_read(getpid(), &self);
    for (pid_t reaped = 0; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0 && clock_steady_s() < end_s;) {
        CLEANUP(process_set_free) struct process_set all = {0};

        process_set_from_ancestry(&all, &self.id, 1, NULL);
        for (size_t i = 0; i < all.count; i++)
            if (all.member[i].parent == self.id.pid)
                kill((pid_t)all.member[i].id.pid, SIGKILL);
        if (!reaped)
            usleep(PAUSE_US);
    }
}

int confine(const struct identity *identity, time_t deadline_s, struct error *error)
{
    sigset_t awaited;
    int status = -1;
    pid_t child = -1;

    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    sigaddset(&awaited, SIGALRM);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || (child = fork()) < 0)
        return fail_errno(error, "cannot start a confined process");
    if (child == 0) {
        sigprocmask(SIG_UNBLOCK, &awaited, NULL);
        int r = take_limits();

        if (r < 0 || (r = identity_assume(identity)) < 0)
            return fail(error, r, "cannot become uid %u with limits: %s", identity->uid, strerror(-r));
        return 0;
    }
    alarm((unsigned)deadline_s);
    for (int signal = 0; signal != SIGTERM && signal != SIGALRM && waitpid(child, &status, WNOHANG) == 0;)
        signal = sigwaitinfo(&awaited, NULL);
    kill_descendants();
    if (status != 0)
        fputs(status < 0 ? "it did not finish in time\n" : "it was killed\n", stderr);
    _exit(status ? EXIT_FAILURE : EXIT_SUCCESS);
}
