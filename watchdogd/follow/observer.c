#include "watchdogd/follow/observer.h"

#include "common/message.h"
#include "common/text.h"
#include "watchdogd/follow/cgroup.h"

const struct field target_fields[] = {
    FIELD(struct target, now_s),
    FIELD(struct target, started),
    FIELD(struct target, job_id),
    FIELD(struct target, step_only),
    FIELD(struct target, whole),
    FIELD_OF_LIST(struct target, roots, root_count, process_id_fields),
    FIELD_OF_BYTES(struct target, cgroups),
    FIELD_OF_BYTES(struct target, directory),
    FIELD_OF_BYTES(struct target, output),
    FIELD_OF_BYTES(struct target, errors),
    FIELD(struct target, output_from),
    FIELD(struct target, errors_from),
    FIELD_OF_BYTES(struct target, watch),
    {0},
};

const struct field observation_fields[] = {
    FIELD(struct observation, has_output),
    FIELD(struct observation, misses_output),
    FIELD(struct observation, problem),
    FIELD_OF_OBJECT(struct observation, activity, activity_fields),
    FIELD_OF_OBJECT(struct observation, progress, progress_fields),
    {0},
};

/* Returns whether the processes are frozen. */
static bool find_processes(struct observer *observer, const struct target *target)
{
    uint64_t roots_hash = hash_bytes(HASH_START, target->roots, target->root_count * sizeof(*target->roots));
    struct cgroup cgroup;
    char mark[64];

    if (cgroup_locate(target->cgroups, "/sys/fs/cgroup", target->job_id, target->step_only, &cgroup) == 0 &&
        family_from_cgroup(&observer->family, cgroup.members) == 0)
        return cgroup_is_frozen(&cgroup);
    if (roots_hash != observer->roots_hash)
        family_forget_strangers(&observer->family);
    observer->roots_hash = roots_hash;
    TEXT_FORMAT(mark, BATCH_VARIABLE "=%lld", (long long)target->job_id);
    family_from_ancestry(&observer->family, target->roots, target->root_count,
                         target->job_id && !target->step_only ? mark : NULL);
    return false;
}

/* While one of these runs, the work may be in processes that are not the job's. */
static bool works_elsewhere(const struct family *family, const struct target *target)
{
    static const char *const launchers[] = {"ssh", "rsh", "docker", "sbatch", "salloc"};

    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if (family_count_named(family, launchers[i]))
            return true;
    /* Each srun is two processes, and each of its steps on this node is a root beside the script's. */
    return family_count_named(family, "srun") + 2 > 2 * target->root_count;
}

static void add_standard_streams(struct files *files, const struct target *target)
{
    if (target->output[0])
        files_add(files, target->output, target->output_from);
    if (target->errors[0])
        files_add(files, target->errors, target->errors_from);
}

void observer_adopt(struct observer *observer, const struct target *target, const char *path)
{
    add_standard_streams(&observer->files, target);
    files_add_found(&observer->files, path, target->started);
}

void observer_look(struct observer *observer, const struct target *target, struct observation *observation)
{
    struct files *files = &observer->files;
    bool frozen = find_processes(observer, target);

    add_standard_streams(files, target);
    /* Relative names wait until the job has said where it runs. */
    if (target->directory[0])
        files_match(files, target->watch, target->directory, target->started);
    int64_t grown = files_read(files, &observer->progress, target->now_s) + observer->piped_bytes;

    observer->piped_bytes = 0;
    activity_measure(&observer->meter, &observer->family, frozen, grown, target->now_s);
    *observation = (struct observation){
        .has_output = observer->piped || files_any_readable(files),
        .misses_output = files_miss_named(files),
        .activity = observer->meter.activity,
        .progress = observer->progress,
    };
    observation->activity.partial =
        !target->whole || !observer->family.count || works_elsewhere(&observer->family, target);
    TEXT_SET(observation->problem, files->problem.text);
}

void observer_feed(struct observer *observer, const char *data, size_t length, double now_s)
{
    observer->piped_bytes += (int64_t)length;
    progress_mark(&observer->progress, now_s);
}

int observer_say(struct observer *observer, const struct target *target, const char *line)
{
    struct followed *file =
        target->errors[0] ? files_add(&observer->files, target->errors, target->errors_from) : NULL;

    return file ? tail_append(&file->tail, line) : -ENOENT;
}

json_t *observer_list_files(const struct observer *observer)
{
    json_t *list = json_array();

    for (size_t i = 0; i < observer->files.count; i++)
        if (observer->files.file[i]->tail.inode)
            json_array_append_new(list, json_from_bytes(observer->files.file[i]->tail.path));
    return list;
}

void observer_free(struct observer *observer)
{
    files_free(&observer->files);
    family_free(&observer->family);
}
