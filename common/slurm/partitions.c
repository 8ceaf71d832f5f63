#include "common/slurm/partitions.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/slurm/client.h"
#include "common/slurm/names.h"

int partitions_list(struct deadline *deadline, char **list, struct error *error)
{
    return slurm_run(ARGV("sinfo", "--noheader", "--all", "--format=%P|%a|%l|%D|%s"), deadline, list, error);
}

/* A job's size is given as 1-infinite, 2-8 or 4. */
static void read_size(char *text, struct partition *partition)
{
    char *end = NULL;

    partition->min_nodes = strtoll(text, &end, 10);
    int64_t max = *end == '-' ? strtoll(end + 1, &end, 10) : partition->min_nodes;

    if (!*end && max < partition->max_nodes)
        partition->max_nodes = max;
}

bool partition_find(const char *list, const char *name, struct partition *partition)
{
    AUTO_FREE char *copy = strdup(list);

    for (char *rest = copy, *line = NULL; (line = strsep(&rest, "\n"));) {
        char *own = strsep(&line, "|");
        const char *state = strsep(&line, "|");
        const char *time = strsep(&line, "|");
        const char *nodes = strsep(&line, "|");
        bool is_default = text_ends_with(own, "*");

        own[strlen(own) - is_default] = '\0';
        if (!line || !(name[0] ? text_equal(own, name) : is_default))
            continue;
        partition->up = text_equal(state, "up");
        if (duration_parse(time, &partition->max_time_s) < 0)
            partition->max_time_s = INFINITY;
        if (text_to_int(nodes, 0, INT64_MAX, &partition->max_nodes) < 0)
            partition->max_nodes = INT64_MAX;
        read_size(line, partition);
        return true;
    }
    return false;
}

static bool changes_answer(const char *variable)
{
    return text_after(variable, "SLURM_TIME_FORMAT=") || text_after(variable, "SBATCH_WAIT=");
}

double submission_wait_s(const struct wordlist *options, struct deadline *deadline)
{
    CLEANUP(wordlist_free) struct wordlist line = {0};
    struct tm start = {.tm_isdst = -1};

    wordlist_add(&line, SLURM_SBATCH);
    for (size_t i = 0; i < options->count; i++)
        wordlist_add(&line, "%s", options->word[i]);
    wordlist_add(&line, "--test-only");
    wordlist_add(&line, "--wrap=true");
    struct spawn child = {.argv = (const char *const *)line.word,
                          .withholds = changes_answer,
                          .variable = TRIAL_SUBMISSION_VARIABLE "=1"};

    if (line.failed || options->failed || spawn_run(&child, deadline, NULL, NULL) < 0)
        return NAN;
    const char *at = strstr(child.errors, " to start at ");

    if (!at || !strptime(at + strlen(" to start at "), "%Y-%m-%dT%H:%M:%S", &start))
        return NAN;
    return fmax(difftime(mktime(&start), time(NULL)), 0);
}
