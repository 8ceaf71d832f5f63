#include "common/linux/cgroup.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "common/linux/process.h"

/* The folder of the process's cgroup, in version 1's hierarchy of `controller`, or in that of version 2.
 * Returns where the cgroup's own path starts in `dir`, or NULL. */
static char *find_dir(const char *proc_cgroup, const char *mount, const char *controller, bool v2,
                      char dir[PATH_MAX])
{
    AUTO_FREE char *copy = strdup(proc_cgroup);

    for (char *rest = copy, *path = NULL; (path = strsep(&rest, "\n"));) {
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");

        for (const char *name = NULL; path && (name = strsep(&controllers, ","));)
            if (text_equal(name, v2 ? "" : controller) &&
                text_format(dir, PATH_MAX, "%s%s%s%s", mount, v2 ? "" : "/", name, path))
                return dir + strlen(dir) - strlen(path);
    }
    return NULL;
}

/* Without a cgroup namespace, a container sees its own cgroup at the mount point, under a path that does not
 * exist there. So the mount point counts as a level. */
double cgroup_min_limit(const char *proc_cgroup, const char *mount, const char *controller,
                        double (*limit)(const char *dir, bool v2))
{
    double min = INFINITY;
    char dir[PATH_MAX];

    for (int v2 = 0; v2 <= 1; v2++) {
        char *path = find_dir(proc_cgroup, mount, controller, v2, dir);

        for (char *end = path ? strchr(path, '\0') : NULL; end; end = strrchr(path, '/')) {
            *end = '\0';
            min = fmin(min, limit(dir, v2));
        }
    }
    return min;
}

/* The folder above the step is job_ID or, from Slurm 26.05, the job's SLUID. Another job's id means that this
 * Slurm runs inside a job of another. */
static bool is_of_job(const char *path, const char *step, int64_t job_id)
{
    const char *name = (const char *)memrchr(path, '/', (size_t)(step - path));
    char expected[32];

    TEXT_FORMAT(expected, "/job_%lld/", (long long)job_id);
    return name && (text_after(name, expected) || (name[1] == 's' && step - name == 15));
}

/* Under version 1, Slurm tracks processes in the freezer's hierarchy. */
int cgroup_locate(const char *proc_cgroup, const char *mount, int64_t job_id, bool step_only,
                  struct cgroup *cgroup)
{
    char dir[PATH_MAX];

    for (int v2 = 0; v2 <= 1; v2++) {
        const char *path = find_dir(proc_cgroup, mount, "freezer", v2, dir);
        const char *step = path ? strstr(path, "/step_") : NULL;

        if (!step || !is_of_job(path, step, job_id))
            continue;
        int job_length = (int)(step - dir);
        int step_length = job_length + 1 + (int)strcspn(step + 1, "/");

        TEXT_FORMAT(cgroup->members, "%.*s", step_only ? step_length : job_length, dir);
        TEXT_FORMAT(cgroup->freezer, "%.*s/%s", step_length, dir,
                    v2 ? "user/cgroup.events" : "freezer.state");
        if (access(cgroup->members, F_OK) == 0)
            return 0;
    }
    return -ENOENT;
}

int cgroup_visit(const char *dir, void (*visit)(void *context, int64_t pid), void *context)
{
    AUTO_CLOSEDIR DIR *listing = opendir(dir);
    char path[PATH_MAX];
    char line[32];

    if (!listing)
        return errno_code();
    TEXT_FORMAT(path, "%s/cgroup.procs", dir);
    AUTO_FCLOSE FILE *procs = fopen(path, "re");

    if (!procs)
        return errno_code();
    while (fgets(line, sizeof(line), procs))
        visit(context, strtoll(line, NULL, 10));
    for (const struct dirent *entry = NULL; (entry = readdir(listing));)
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.' &&
            TEXT_FORMAT(path, "%s/%s", dir, entry->d_name))
            cgroup_visit(path, visit, context);
    return 0;
}

bool cgroup_is_frozen(const struct cgroup *cgroup)
{
    char text[128];

    file_read_start(cgroup->freezer, text, sizeof(text));
    return strstr(text, "frozen 1") || text_after(text, "FROZEN") || text_after(text, "FREEZING");
}

bool cgroup_freezes_process(int64_t pid)
{
    struct cgroup cgroup;
    char text[2048];
    char dir[PATH_MAX];

    process_read_entry(pid, "cgroup", text, sizeof(text));
    for (int v2 = 0; v2 <= 1; v2++)
        if (find_dir(text, CGROUP_MOUNT, "freezer", v2, dir))
            return TEXT_FORMAT(cgroup.freezer, "%s/%s", dir, v2 ? "cgroup.events" : "freezer.state") &&
                   cgroup_is_frozen(&cgroup);
    return false;
}
