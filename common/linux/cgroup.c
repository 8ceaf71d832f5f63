#include "common/linux/cgroup.h"

#include <limits.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

/* The folder above the step is job_ID or, from Slurm 26.05, the job's SLUID. Another job's id means that this
 * Slurm runs inside a job of another. */
static bool is_of_job(const char *path, const char *step, int64_t job_id)
{
    const char *name = (const char *)memrchr(path, '/', (size_t)(step - path));
    char expected[32];

    TEXT_FORMAT(expected, "/job_%lld/", (long long)job_id);
    return name && (text_after(name, expected) || (name[1] == 's' && step - name == 15));
}

static int locate_in(const char *hierarchy, const char *path, bool v2, int64_t job_id, bool step_only,
                     struct cgroup *cgroup)
{
    const char *step = strstr(path, "/step_");

    if (!step || !is_of_job(path, step, job_id))
        return -ENOENT;
    int job_length = (int)(step - path);
    int step_length = job_length + 1 + (int)strcspn(step + 1, "/");

    TEXT_FORMAT(cgroup->members, "%s%.*s", hierarchy, step_only ? step_length : job_length, path);
    TEXT_FORMAT(cgroup->freezer, "%s%.*s/%s", hierarchy, step_length, path,
                v2 ? "user/cgroup.events" : "freezer.state");
    return access(cgroup->members, F_OK) == 0 ? 0 : -ENOENT;
}

int cgroup_locate(const char *proc_cgroup, const char *mount, int64_t job_id, bool step_only,
                  struct cgroup *cgroup)
{
    AUTO_FREE char *copy = strdup(proc_cgroup);

    for (char *rest = copy; rest;) {
        char *path = strsep(&rest, "\n");
        const char *number = strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        char hierarchy[512];
        bool v2 = text_equal(number, "0");

        /* Under v1 Slurm tracks processes in the freezer's hierarchy. */
        if (!path || !(v2 || strstr(controllers, "freezer")))
            continue;
        TEXT_FORMAT(hierarchy, "%s%s%s", mount, v2 ? "" : "/", controllers);
        if (locate_in(hierarchy, path, v2, job_id, step_only, cgroup) == 0)
            return 0;
    }
    return -ENOENT;
}

int cgroup_visit(const char *folder, void (*visit)(void *context, int64_t pid), void *context)
{
    AUTO_CLOSEDIR DIR *dir = opendir(folder);
    char path[PATH_MAX];
    char line[32];

    if (!dir)
        return errno_code();
    TEXT_FORMAT(path, "%s/cgroup.procs", folder);
    AUTO_FCLOSE FILE *procs = fopen(path, "re");

    if (!procs)
        return errno_code();
    while (fgets(line, sizeof(line), procs))
        visit(context, strtoll(line, NULL, 10));
    for (const struct dirent *entry = NULL; (entry = readdir(dir));)
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.' &&
            TEXT_FORMAT(path, "%s/%s", folder, entry->d_name))
            cgroup_visit(path, visit, context);
    return 0;
}

bool cgroup_is_frozen(const struct cgroup *cgroup)
{
    char text[128];

    file_read_start(cgroup->freezer, text, sizeof(text));
    return strstr(text, "frozen 1") || text_after(text, "FROZEN") || text_after(text, "FREEZING");
}
