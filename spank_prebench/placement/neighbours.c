#include "spank_prebench/placement/neighbours.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/linux/cgroup.h"
#include "common/linux/node.h"
#include "common/linux/process.h"

enum { DESCRIPTORS_SEARCHED = 64 };

bool neighbours_locate(struct neighbour_search *search, const char *node, int64_t job_id)
{
    char name[128];

    TEXT_FORMAT(name, "/%s_%lld.", node, (long long)job_id);
    for (int fd = 0; fd < DESCRIPTORS_SEARCHED && !search->prefix[0]; fd++) {
        struct sockaddr_un address = {0};
        socklen_t size = sizeof(address) - 1;

        if (getsockname(fd, (struct sockaddr *)&address, &size) < 0 || address.sun_family != AF_UNIX)
            continue;
        const char *at = strstr(address.sun_path, name);

        if (at)
            TEXT_FORMAT(search->prefix, "%.*s/%s_", (int)(at - address.sun_path), address.sun_path, node);
    }
    return search->prefix[0];
}

static size_t position(const struct neighbours *neighbours, int64_t job)
{
    size_t at = 0;

    while (at < neighbours->count && neighbours->job[at] != job)
        at++;
    return at;
}

void neighbours_parse(const struct neighbour_search *search, FILE *sockets, struct neighbours *neighbours)
{
    char line[512];

    neighbours->count = 0;
    while (search->prefix[0] && neighbours->count < NEIGHBOURS_MAX && fgets(line, sizeof(line), sockets)) {
        char *path = strchr(line, '/');
        const char *id = path && path > line && path[-1] == ' ' ? text_after(path, search->prefix) : NULL;
        char *end = NULL;
        int64_t job = id ? strtoll(id, &end, 10) : 0;

        if (job <= 0 || *end != '.' || (job >= search->own_first && job <= search->own_last) ||
            position(neighbours, job) < neighbours->count)
            continue;
        /* Anybody can get any text into the table, from a mount namespace or with a line break in a name. */
        if (access(text_trim(path), F_OK) == 0 || errno != ENOENT)
            neighbours->job[neighbours->count++] = job;
    }
}

/* The job of a slurmstepd, from its title, or 0. */
static int64_t job_of_stepd(int64_t pid, bool *placeholder)
{
    char title[64];

    process_read_entry(pid, "cmdline", title, sizeof(title));
    const char *id = text_after(title, "slurmstepd: [");

    *placeholder = strstr(title, ".extern");
    return id ? strtoll(id, NULL, 10) : 0;
}

/* A placeholder step's task only sleeps, so it does not tell whether the job is suspended. */
enum presence { PRESENCE_NONE, PRESENCE_PLACEHOLDER, PRESENCE_RUNNING, PRESENCE_SUSPENDED };

/* Returns whether this process settles the question for one of the jobs. */
static bool examine(int64_t pid, const struct neighbours *neighbours, enum presence *presence)
{
    bool placeholder = false;
    struct process process;

    /* Most of a node's processes are the kernel's. */
    if (pid <= 0 || process_read(pid, &process) < 0 || process.parent <= 2 || process.state == 'Z')
        return false;
    size_t at = position(neighbours, job_of_stepd(process.parent, &placeholder));

    if (at == neighbours->count || presence[at] > PRESENCE_PLACEHOLDER)
        return false;
    if (placeholder)
        presence[at] = PRESENCE_PLACEHOLDER;
    else
        presence[at] =
            process.state == 'T' || cgroup_freezes_process(pid) ? PRESENCE_SUSPENDED : PRESENCE_RUNNING;
    return !placeholder;
}

/* A job keeps its slurmstepd for a moment after its tasks have ended, and while it is suspended to make room.
 */
static void keep_running(struct neighbours *neighbours)
{
    enum presence presence[NEIGHBOURS_MAX] = {PRESENCE_NONE};
    AUTO_FREE int64_t *pids = NULL;
    size_t count = 0;
    size_t unsettled = neighbours->count;
    size_t kept = 0;
    bool placeholder = false;

    /* If /proc hides our own slurmstepd, it hides the others too. So does a PID namespace of the job's own,
     * whose first process is a slurmstepd. */
    if (!job_of_stepd(getppid(), &placeholder) || job_of_stepd(1, &placeholder))
        return;
    FOR_EACH_PROCESS (each) {
        if (!ARRAY_GROW(pids, count))
            return;
        pids[count++] = each.id;
    }
    /* Tasks are mostly among the newest. */
    while (count > 0 && unsettled)
        unsettled -= examine(pids[--count], neighbours, presence);
    for (size_t i = 0; i < neighbours->count; i++)
        if (presence[i] == PRESENCE_RUNNING || presence[i] == PRESENCE_PLACEHOLDER)
            neighbours->job[kept++] = neighbours->job[i];
    neighbours->count = kept;
}

void neighbours_find(const struct neighbour_search *search, struct neighbours *neighbours)
{
    /* The folder itself also holds the sockets of steps that crashed. */
    AUTO_FCLOSE FILE *sockets = node_open_table("net/unix");

    neighbours->count = 0;
    if (sockets)
        neighbours_parse(search, sockets, neighbours);
    if (neighbours->count)
        keep_running(neighbours);
}
