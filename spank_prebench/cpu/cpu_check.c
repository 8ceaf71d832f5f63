#include "spank_prebench/cpu/cpu_check.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/spawn.h"
#include "common/base/text.h"
#include "common/linux/prefix.h"

enum { INSPECT_DEADLINE_S = 5 };

static bool is_program(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool find_program(const struct cpu_check *check, char path[PATH_MAX])
{
    const char *dirs = text_variable(check->environment, "PATH");

    if (strchr(check->program, '/'))
        return text_format(path, PATH_MAX, "%s", check->program) && is_program(path);
    while (dirs && *dirs) {
        int length = (int)strcspn(dirs, ":");

        if (text_format(path, PATH_MAX, "%.*s/%s", length ? length : 1, length ? dirs : ".",
                        check->program) &&
            is_program(path))
            return true;
        dirs += length + (dirs[length] == ':');
    }
    return false;
}

static char *inspect(const struct cpu_check *check)
{
    const char *libraries = text_variable(check->environment, "LD_LIBRARY_PATH");
    AUTO_FREE char *setting = NULL;
    char *report = NULL;
    char inspector[PATH_MAX];
    char path[PATH_MAX];

    if (!find_program(check, path) ||
        prefix_path("libexec/prebench/prebench-inspect", inspector, sizeof(inspector)) < 0)
        return NULL;
    /* The system's own programs, with its own libraries, run wherever it does. */
    if (!libraries && (text_after(path, "/usr/bin/") || text_after(path, "/bin/")) && !strstr(path, "/../"))
        return NULL;
    if (libraries && !(setting = text_new(LIBRARY_PATH_VARIABLE "=%s", libraries)))
        return NULL;
    spawn_run(&(struct spawn){.argv = ARGV(inspector, path), .environment = (char *[]){setting, NULL}},
              DEADLINE(INSPECT_DEADLINE_S), &report, NULL);
    return report;
}

static bool meets(const struct cpu_check *check, const char *who, const char *need, char *missing,
                  struct notices *notices)
{
    if (!isa_missing(need, check->features, missing))
        return true;
    notices_add(notices, "cpu_features",
                "Choose nodes that have it (--constraint, --partition or --exclude), or a build for this "
                "level, which jobs get in PREBENCH_ISA",
                "%s (%s) lacks %s; %s needs %s", check->node, isa_level(check->features), missing, who, need);
    return false;
}

bool cpu_check(const struct cpu_check *check, char missing[ISA_LIST_SIZE], struct notices *notices)
{
    if (!meets(check, "this job", check->need, missing, notices))
        return false;
    AUTO_FREE char *report = check->program ? inspect(check) : NULL;

    for (char *rest = report, *line = NULL; (line = strsep(&rest, "\n"));) {
        const char *word = strsep(&line, " ");

        if (line && text_equal(word, "fault") && !notices_have(notices, "bad_program"))
            notices_add(notices, "bad_program", "", "%s, so its CPU needs are unknown", line);
        if (line && text_equal(word, "need")) {
            const char *level = strsep(&line, " ");

            if (line && !meets(check, line, level, missing, notices))
                return false;
        }
    }
    return true;
}
