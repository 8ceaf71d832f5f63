/* What slurmstepd tells of a step. What is unknown is zero or empty. The variables are the user's to set. */
#include "common/base/text.h"
#include "common/linux/cpus.h"
#include "spank_prebench/plugin.h"

uint32_t job_item(spank_t spank, spank_item_t which)
{
    uint32_t value = 0;

    spank_get_item(spank, which, &value);
    return value;
}

void job_text(spank_t spank, const char *variable, char *to, size_t size)
{
    char value[4096];

    text_set(to, size, spank_getenv(spank, variable, value, sizeof(value)) == ESPANK_SUCCESS ? value : "");
}

int64_t job_number(spank_t spank, const char *variable)
{
    char text[32];
    int64_t number = 0;

    job_text(spank, variable, text, sizeof(text));
    return text_to_int(text, 0, UINT32_MAX, &number) == 0 ? number : 0;
}

char **job_argv(spank_t spank)
{
    static char *none[] = {NULL};
    char **argv = NULL;
    int argc = 0;

    return spank_get_item(spank, S_JOB_ARGV, &argc, &argv) == ESPANK_SUCCESS && argc > 0 ? argv : none;
}

char **job_variables(spank_t spank)
{
    static char *none[] = {NULL};
    char **variables = NULL;

    return spank_get_item(spank, S_JOB_ENV, &variables) == ESPANK_SUCCESS && variables ? variables : none;
}

int job_cores(spank_t spank, spank_item_t which)
{
    struct cpus cores;
    char *list = NULL;

    if (spank_get_item(spank, which, &list) != ESPANK_SUCCESS || !list || cpus_parse(&cores, list) < 0)
        return 0;
    return cpus_count(&cores);
}

int job_cpus(spank_t spank)
{
    uint16_t count = 0;

    spank_get_item(spank, S_JOB_NCPUS, &count);
    return count;
}

const char *job_get(void *spank, const char *name)
{
    return text_variable(job_variables(spank), name);
}

void job_set(void *spank, const char *name, const char *value)
{
    if (value)
        spank_setenv(spank, name, value, 1);
    else
        spank_unsetenv(spank, name);
}
