/* The variables that tell OpenMP and MPI about a binding. Each is set only where the user has not set it, and
 * where it cannot make several processes fight over the same cores. */
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "spank_prebench/placement/binding.h"

/* NAME=VALUE of each variable that we set, between spaces. The prefix carries it wherever srun carries any.
 */
#define OURS_VARIABLE "SLURM_PREBENCH_SET"

enum { SCRIPT_MAX = 256 * 1024, OURS_SIZE = 512 };

bool is_launcher(const char *program)
{
    static const char *const launchers[] = {"mpirun",    "mpiexec",  "orterun",         "prterun",
                                            "orted",     "prted",    "hydra_pmi_proxy", "hydra_bstrap_proxy",
                                            "pmi_proxy", "torchrun", "charmrun"};

    /* Also mpiexec.hydra and mpirun.openmpi. */
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        const char *rest = text_after(basename(program), launchers[i]);

        if (rest && (!*rest || *rest == '.'))
            return true;
    }
    return false;
}

static bool sends_to_background(const char *line)
{
    for (const char *at = strchr(line, '&'); at; at = strchr(at + 1, '&'))
        if (at[1] != '&' && at[1] != '>' && (at == line || !strchr("&<>|", at[-1])))
            return true;
    return false;
}

static void read_words(char *text, struct habits *habits)
{
    static const char *const spreaders[] = {"xargs", "parallel", "make", NULL};
    static const char *const placers[] = {
        "bind", "map", "npernode",      "npersocket",   "pernode", "by", "rankfile",
        "rf",   "cpu", "oversubscribe", "use-hwthread", "mca",     "N"};

    for (char *line = NULL; (line = strsep(&text, "\n"));) {
        if (line[strspn(line, " \t")] == '#')
            continue;
        habits->runs_in_parallel |= sends_to_background(line);
        for (const char *word = NULL; (word = strsep(&line, " \t;|&()`\"'="));) {
            habits->launches |= is_launcher(word);
            habits->runs_in_parallel |= text_index(spreaders, basename(word)) >= 0;
            habits->places_ranks |= text_after(word, "OMPI_MCA_") != NULL;
            for (size_t i = 0; word[0] == '-' && i < COUNT_OF(placers); i++)
                habits->places_ranks |= text_after(word + strspn(word, "-"), placers[i]) != NULL;
        }
    }
}

static void read_script(const char *path, struct habits *habits)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, O_RDONLY, &status);
    AUTO_FREE char *text = fd < 0 ? NULL : calloc(1, SCRIPT_MAX + 1);

    if (text && read(fd, text, 2) == 2 && text_equal(text, "#!") && read(fd, text + 2, SCRIPT_MAX - 2) > 0)
        read_words(text, habits);
}

struct habits habits_of_command(char *const *argv)
{
    struct habits habits = {0};

    for (int i = 0; argv && argv[i]; i++) {
        AUTO_FREE char *words = strdup(argv[i]);

        read_words(words, &habits);
        /* The script, or the one that an interpreter is given. */
        if (i < 2)
            read_script(argv[i], &habits);
    }
    return habits;
}

void runtime_forget(const struct environment *environment)
{
    char ours[OURS_SIZE];

    TEXT_SET(ours, environment->get(environment->context, OURS_VARIABLE));
    for (char *rest = ours, *value = NULL; (value = strsep(&rest, " "));) {
        const char *name = strsep(&value, "=");

        if (value && text_equal(environment->get(environment->context, name), value))
            environment->set(environment->context, name, NULL);
    }
    environment->set(environment->context, OURS_VARIABLE, NULL);
}

static bool has_any(const struct environment *environment, const char *const *names)
{
    for (; *names; names++)
        if (environment->get(environment->context, *names))
            return true;
    return false;
}

static void offer(const struct environment *environment, const char *name, const char *value)
{
    char ours[OURS_SIZE];

    if (environment->get(environment->context, name))
        return;
    environment->set(environment->context, name, value);
    TEXT_SET(ours, environment->get(environment->context, OURS_VARIABLE));
    TEXT_APPEND(ours, "%s%s=%s", ours[0] ? " " : "", name, value);
    environment->set(environment->context, OURS_VARIABLE, ours);
}

/* Open MPI ignores the mask that it inherits, and binds to whole sockets of the cpuset. Other launchers stay
 * in it. */
static void guide_open_mpi(const struct environment *environment, const struct runtime *runtime)
{
    static const char *const own[] = {"OMPI_MCA_hwloc_base_binding_policy",
                                      "OMPI_MCA_rmaps_base_mapping_policy", NULL};
    char mapping[32] = "core";

    if (runtime->habits.places_ranks || has_any(environment, own))
        return;
    /* It would count from the node's first core, or give two runs the same ones. */
    if (!runtime->confined || runtime->habits.runs_in_parallel || runtime->ranks == 1) {
        offer(environment, own[0], "none");
        return;
    }
    if (runtime->width > 1)
        TEXT_FORMAT(mapping, "slot:PE=%d", runtime->width);
    /* It cannot bind a rank to one thread of each of several cores. */
    offer(environment, own[0],
          runtime->width > 1 ? "core:overload-allowed,if-supported"
                             : "hwthread:overload-allowed,if-supported");
    offer(environment, own[1], mapping);
}

void runtime_export(const struct environment *environment, const struct runtime *runtime)
{
    static const char *const own_places[] = {"OMP_PROC_BIND", "GOMP_CPU_AFFINITY", "KMP_AFFINITY", NULL};
    const struct habits *habits = &runtime->habits;
    bool alone = runtime->ranks == 1 && !habits->launches && !habits->runs_in_parallel;
    char text[4 * CPUS_MAX];
    int threads = 0;

    cpus_format(&runtime->cpus, text, sizeof(text));
    environment->set(environment->context, "PREBENCH_CPUS", text);
    if (alone)
        threads = cpus_count(&runtime->cpus);
    else if (runtime->ranks > 1)
        threads = runtime->width ? runtime->width : habits->launches;
    TEXT_FORMAT(text, "%d", threads);
    if (threads)
        offer(environment, "OMP_NUM_THREADS", text);
    /* Places pin each process's first thread to the first core, so they are for one process only. */
    if (alone && !has_any(environment, own_places))
        offer(environment, "OMP_PLACES", "cores");
    if (habits->launches)
        guide_open_mpi(environment, runtime);
}
