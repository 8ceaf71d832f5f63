#include "watchdogd/cluster/brake.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/store/node_records.h"
#include "watchdogd/cluster/expiring_dir.h"

enum { PERIOD_S = 900, KEEP_S = 3 * 3600, USERS_NEEDED = 3 };
static const char stalls[] = "stalls";

const struct field stall_fields[] = {FIELDS(struct stall, uid, run, time), {0}};

static int make_empty(int dir, const char *name, struct error *error)
{
    int fd = openat(dir, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    return fd < 0 || close(fd) < 0 ? fail_errno(error, "cannot write to the site's folder") : 0;
}

/* All is in the name, so that counting opens no file. */
int brake_mark(const char *store, const struct stall *stall, struct error *error)
{
    AUTO_CLOSE int parent = site_dir_make(store, stalls, 0700, error);
    char name[80];

    TEXT_FORMAT(name, "%.0f", floor(stall->time / PERIOD_S));
    AUTO_CLOSE int period = parent < 0 ? parent : expiring_dir_open(parent, name, KEEP_S, error);

    TEXT_FORMAT(name, "%.0f.%" PRId64 ".%s", floor(stall->time), stall->uid, stall->run);
    return period < 0 ? period : make_empty(period, name, error);
}

struct count {
    const struct stall *own;
    int64_t wanted;
    double window_s;
    json_t *users; /* for each, the set of their runs that were counted */
    int64_t total;
};

static void count_mark(struct count *count, char *name)
{
    double time = strtod(strsep(&name, "."), NULL);
    const char *user = strsep(&name, ".");

    if (!name || !(fabs(count->own->time - time) <= count->window_s + 1))
        return;
    if (!json_object_get(count->users, user))
        json_object_set_new(count->users, user, json_object());
    json_t *runs = json_object_get(count->users, user);
    bool own = strtoll(user, NULL, 10) == count->own->uid;
    bool has_room = own || (int64_t)json_object_size(runs) * USERS_NEEDED < count->wanted;

    if (has_room && !json_object_get(runs, name) && json_object_set_new(runs, name, json_true()) == 0)
        count->total++;
}

/* It stops as soon as it has enough, so an outage of 10,000 jobs costs each of them little. */
static int count_period(struct count *count, int parent, int64_t number, struct error *error)
{
    char name[32];

    TEXT_FORMAT(name, "%" PRId64, number);
    AUTO_CLOSE int fd = dir_open(parent, name, false, error);
    AUTO_CLOSEDIR DIR *period = fd < 0 ? NULL : fdopendir(fd);

    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;
    if (!period)
        return fail_memory(error);
    take_fd(&fd);
    while (count->total < count->wanted) {
        errno = 0;
        struct dirent *entry = readdir(period);

        if (!entry)
            return errno ? fail_errno(error, "cannot list the stalled jobs") : 0;
        count_mark(count, entry->d_name);
    }
    return 0;
}

int brake_holds(const char *store, const struct stall *own, int64_t jobs, double window_s, bool *holds,
                struct error *error)
{
    AUTO_CLOSE int parent = site_dir_make(store, stalls, 0700, error);
    AUTO_JSON json_t *users = json_object();
    struct count count = {own, jobs, window_s, users, 0};
    char probe[32];

    TEXT_FORMAT(probe, ".probe-%016" PRIx64, random_bits());
    int r = parent < 0 ? parent : make_empty(parent, probe, error);

    if (r == 0)
        unlinkat(parent, probe, 0);
    /* A node whose clock is a little ahead may have begun the next period. */
    for (int64_t period = (int64_t)(own->time / PERIOD_S) + 1;
         r == 0 && (double)(period + 1) * PERIOD_S >= own->time - window_s; period--)
        r = count_period(&count, parent, period, error);
    *holds = count.total >= jobs;
    return r;
}
