/* What a sample is labelled with. Use it with the user's uid and gid. */
#include <fnmatch.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>

#include "common/base/text.h"
#include "common/linux/process.h"
#include "watchdogd/profiler/collector.h"

enum { VARIABLES_KEPT = 32, VALUE_SIZE = 256 };

static void set(json_t *labels, const char *key, const char *text)
{
    char value[VALUE_SIZE];

    TEXT_SET(value, text);
    if (value[0])
        json_object_set_new(labels, key, json_string(value));
}

static void set_named(json_t *labels, const char *key, const char *name, long long number)
{
    char text[24];

    TEXT_FORMAT(text, "%lld", number);
    set(labels, key, name ? name : text);
}

void labels_of_job(const struct profiler_request *request, json_t *labels)
{
    const struct passwd *user = getpwuid(getuid());
    const struct group *group = getgrgid(getgid());

    set(labels, "job", request->sampling.job);
    set(labels, "node", request->node);
    set_named(labels, "user", user ? user->pw_name : NULL, getuid());
    set_named(labels, "group", group ? group->gr_name : NULL, getgid());
    set(labels, "account", request->sampling.account);
}

static bool is_listed(const char *name, const char *globs)
{
    char copy[POLICY_VALUE_SIZE];

    TEXT_FORMAT(copy, "%s", globs);
    for (char *rest = copy; rest;) {
        const char *glob = strsep(&rest, ", \t");

        if (glob[0] && fnmatch(glob, name, 0) == 0)
            return true;
    }
    return false;
}

/* Only a number is taken from a variable that the policy does not list. */
static const char *number_in(const char *environment, size_t length, const char *name)
{
    for (size_t at = 0; at < length; at += strlen(environment + at) + 1) {
        const char *value = text_after(environment + at, name);
        int64_t number = 0;

        if (value && value[0] == '=' && text_to_int(value + 1, 0, INT32_MAX, &number) == 0)
            return value + 1;
    }
    return NULL;
}

void labels_from_environment(const char *environment, size_t length, const char *globs, json_t *labels)
{
    static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    const char *step = number_in(environment, length, "SLURM_STEP_ID");
    const char *rank = NULL;
    size_t kept = 0;

    for (size_t i = 0; i < COUNT_OF(ranks) && !rank; i++)
        rank = number_in(environment, length, ranks[i]);
    /* The batch script has a SLURM_PROCID too. */
    set(labels, "step", step ? step : "batch");
    set(labels, "rank", rank || !step ? rank : number_in(environment, length, "SLURM_PROCID"));
    for (size_t at = 0; at < length && kept < VARIABLES_KEPT; at += strlen(environment + at) + 1) {
        const char *equals = strchr(environment + at, '=');
        char key[128] = "env.";

        if (!equals)
            continue;
        text_set_bytes(key + 4, sizeof(key) - 4, environment + at, (size_t)(equals - environment) - at);
        if (is_listed(key + 4, globs)) {
            set(labels, key, equals + 1);
            kept++;
        }
    }
}

json_t *labels_of_process(int64_t pid, const char *name, const char *globs)
{
    json_t *labels = json_object();
    AUTO_FREE char *environment = NULL;
    size_t length = 0;

    set(labels, "process", name[0] ? name : "[exited]");
    if (process_read_all(pid, "environ", &environment, &length) == 0) {
        set_named(labels, "pid", NULL, pid);
        labels_from_environment(environment, length, globs, labels);
    }
    return labels;
}
