#include "spank_prebench/placement/topology.h"

#include <limits.h>

#include "common/base/fields.h"
#include "common/base/file.h"
#include "common/base/spawn.h"
#include "common/base/text.h"
#include "common/linux/node.h"
#include "common/linux/prefix.h"

enum { SURVEY_DEADLINE_S = 5, CACHE_VERSION = 1 };
static const char cache_name[] = "topology.json";

static bool parse_thread(const char **text, struct hardware_thread *thread)
{
    int *members[] = {&thread->cpu, &thread->core, &thread->memory, &thread->package, &thread->speed};

    for (size_t i = 0; i < COUNT_OF(members); i++) {
        char *end = NULL;
        long number = strtol(*text, &end, 10);

        if (end == *text || number < 0 || number >= CPUS_MAX)
            return false;
        *members[i] = (int)number;
        *text = end;
    }
    return true;
}

int topology_parse(struct topology *topology, const char *text, struct error *error)
{
    struct topology parsed = {.thread = malloc(CPUS_MAX * sizeof(*parsed.thread))};

    if (!parsed.thread)
        return fail_memory(error);
    while (parsed.count < CPUS_MAX && parse_thread(&text, &parsed.thread[parsed.count]))
        parsed.count++;
    if (!parsed.count || !text_equal(text, "\nend\n")) {
        topology_free(&parsed);
        return fail(error, -EBADMSG, "hwloc cannot describe this node");
    }
    *topology = parsed;
    return 0;
}

/* What the caller's own environment tells hwloc. In slurmstepd that is slurmd's, so Slurm and we agree. */
static bool is_not_for_hwloc(const char *variable)
{
    return !text_after(variable, "HWLOC_SYNTHETIC=") && !text_after(variable, "HWLOC_XMLFILE=");
}

/* It changes with a reboot, and when CPUs go offline or hyper-threading is switched. */
static void make_key(char *key, size_t size)
{
    struct cpus online;
    char boot_id[64];

    node_boot_id(boot_id, sizeof(boot_id));
    cpus_online(SYSFS, &online);
    uint64_t hash = hash_bytes(hash_text(HASH_START, boot_id), &online, sizeof(online));

    for (char **variable = environ; *variable; variable++)
        hash = is_not_for_hwloc(*variable) ? hash : hash_text(hash, *variable);
    text_format(key, size, "%016llx", (unsigned long long)hash);
}

static bool is_ours_alone(int dir, const char *name)
{
    struct stat status;

    return fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0 &&
           status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

int topology_load(struct topology *topology, const char *cache, struct error *error)
{
    AUTO_CLOSE int dir = cache ? dir_open(AT_FDCWD, cache, false, NULL) : -1;
    bool trusted = dir >= 0 && is_ours_alone(dir, "");
    AUTO_JSON json_t *cached = NULL;
    AUTO_FREE char *text = NULL;
    char program[PATH_MAX];
    char key[20];

    make_key(key, sizeof(key));
    if (trusted && is_ours_alone(dir, cache_name) &&
        file_load_json(dir, cache_name, CACHE_VERSION, &cached, NULL) == 0 &&
        text_equal(json_text_at(cached, "key"), key) &&
        topology_parse(topology, json_text_at(cached, "threads"), NULL) == 0)
        return 0;
    if (prefix_path("libexec/prebench/prebench-topology", program, sizeof(program)) < 0)
        return fail(error, -ENOENT, "cannot find prebench-topology");
    /* hwloc's plugins look for GPUs and network cards, which takes long. */
    struct spawn survey = {
        .argv = ARGV(program), .withholds = is_not_for_hwloc, .variable = "HWLOC_PLUGINS_PATH=/nonexistent"};
    int r = spawn_run(&survey, DEADLINE(SURVEY_DEADLINE_S), &text, error);

    if (r >= 0)
        r = topology_parse(topology, text, error);
    if (r == 0 && trusted) {
        AUTO_JSON json_t *fresh =
            json_pack("{s:i,s:s,s:s}", "version", CACHE_VERSION, "key", key, "threads", text);

        file_save_json(dir, cache_name, fresh, 0, NULL);
    }
    return r;
}

void topology_free(struct topology *topology)
{
    free(topology->thread);
    *topology = (struct topology){0};
}

int topology_cores(const struct topology *topology, const struct cpus *cpus, struct cpus *firsts)
{
    struct cpus kept = {0};
    int last = -1;

    for (int i = 0; i < topology->count; i++)
        if (topology->thread[i].core != last && cpus_have(cpus, topology->thread[i].cpu)) {
            last = topology->thread[i].core;
            cpus_add(&kept, topology->thread[i].cpu);
        }
    if (firsts)
        *firsts = kept;
    return cpus_count(&kept);
}

int topology_threads(const struct topology *topology, const struct cpus *cpus)
{
    struct cpus cores = {0};
    int count = 0;

    for (int i = 0; i < topology->count; i++)
        if (cpus_have(cpus, topology->thread[i].cpu))
            cpus_add(&cores, topology->thread[i].core);
    for (int i = 0; i < topology->count; i++)
        count += cpus_have(&cores, topology->thread[i].core);
    return count;
}

int topology_memories(const struct topology *topology, const struct cpus *cpus)
{
    struct cpus memories = {0};

    for (int i = 0; i < topology->count; i++)
        if (cpus_have(cpus, topology->thread[i].cpu))
            cpus_add(&memories, topology->thread[i].memory);
    return cpus_count(&memories);
}
