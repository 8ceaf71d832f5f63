#include "watchdogd/observe/observer.h"

#include <math.h>

#include "common/base/text.h"
#include "common/slurm/names.h"
#include "watchdogd/observe/authorship.h"
#include "watchdogd/observe/container.h"
#include "watchdogd/observe/discover.h"
#include "watchdogd/progress/stream_crash.h"

bool observer_is_thorough(const struct observer *observer, const struct target *target)
{
    return target->young || target->last || observer->files.polls % (target->calm ? 2 : 6) == 0;
}

int observer_init(struct observer *observer, const struct target *target)
{
    observer->files.tracker = tracker_create_lazily(target->app, target->progress);
    observer->startup.startup = (struct startup){.seconds = fmax(target->startup_s, 0),
                                                 .excused_s = fmax(target->startup_s, 0),
                                                 .load_s = fmax(target->load_s, 0)};
    /* Outside Slurm the output comes through pipes. */
    for (size_t i = 0; i < PIPES_MAX && observer->files.tracker && !target->job_id; i++)
        if (!(observer->pipes[i].stream = tracker_add_stream(observer->files.tracker)))
            return -ENOMEM;
    return observer->files.tracker ? 0 : -ENOMEM;
}

/* Without a cgroup, finding orphans means reading about every process of the node. So after the first search
 * they are looked for only while the job seems to do nothing, and several times before that can count. A
 * short job is spared even the first. */
static bool orphans_are_due(const struct observer *observer, const struct target *target)
{
    double quiet_from_s = fmax(observer->meter.activity.busy_s, observer->advanced_s);

    if (observer->orphans_sought_s <= 0)
        return !target->young || (target->last && !target->brief);
    return target->now_s - observer->startup.startup.excused_s >=
           fmax(observer->orphans_sought_s, quiet_from_s) + target->orphan_search_s;
}

static void find_processes(struct observer *observer, const struct target *target)
{
    uint64_t roots_hash = hash_bytes(HASH_START, target->roots, target->root_count * sizeof(*target->roots));
    bool orphans_too = orphans_are_due(observer, target);
    struct process_set *processes = &observer->processes;
    struct job_search search = {target->job_id,          target->step_only,   target->cgroups,
                                target->roots,           target->root_count,  .marked = target->job_id,
                                .shallow = !orphans_too, .mark = target->mark};

    if (roots_hash != observer->roots_hash)
        process_set_forget_non_members(processes);
    observer->roots_hash = roots_hash;
    if (orphans_too)
        observer->orphans_sought_s = target->now_s - observer->startup.startup.excused_s;
    process_set_of_job(processes, &search, &observer->cgroup);
}

/* While one of these runs, the work may be in processes that are not the job's. */
static bool works_elsewhere(const struct process_set *processes, const struct target *target)
{
    static const char *const launchers[] = {"ssh", "rsh", "docker", SLURM_SBATCH, SLURM_SALLOC};

    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if (process_set_count_named(processes, launchers[i]))
            return true;
    if (process_set_count_named(processes, "podman") && !process_set_count_named(processes, "conmon"))
        return true;
    /* Each srun is two processes, and each of its steps on this node is a root beside the script's. */
    return process_set_count_named(processes, SLURM_SRUN) + 2 > 2 * target->root_count;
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

/* The kernel's ticks are too coarse to tell a process from the one just before it. */
static bool is_later(const struct process_id *process, const struct process_id *than)
{
    return process->started > than->started ||
           (process->started == than->started && process->pid > than->pid);
}

/* The process that printed a crash message was there before it. The job's only process is its script. */
static void follow_new_processes(struct observer *observer)
{
    const struct process_set *processes = &observer->processes;
    struct tracker *tracker = observer->files.tracker;
    struct process_id before = observer->latest;

    for (size_t i = 0; i < processes->count; i++)
        if (is_later(&processes->member[i].id, &observer->latest))
            observer->latest = processes->member[i].id;
    bool gone_on = is_later(&observer->latest, &before) && processes->count > 1;

    for (size_t i = 0; i < tracker->count && gone_on; i++)
        stream_forget_crash(tracker->streams[i]);
    for (size_t i = 0; i < PIPES_MAX; i++)
        observer->pipe_may_lag[i] = gone_on;
}

/* A program's signs go when its process does. It is looked for only when it has just written. */
static void follow_writer(struct observer *observer, struct followed *file)
{
    struct stream *stream = file->stream;
    bool suspect = false;

    if (stream->writer == WRITER_LIVES && !process_lives(&file->writer))
        stream->writer = WRITER_GONE;
    if (stream->writer == WRITER_GONE && program_is_running(&stream->program) && stream->program.stepped)
        stream->writer = WRITER_UNKNOWN;
    for (int type = 0; type <= SIGN_FATAL && stream->program.application; type++)
        suspect |= program_sign(&stream->program, type) && program_sign(&stream->program, type)->strength;
    if (!suspect || !file->grown || stream->writer != WRITER_UNKNOWN)
        return;
    if (discover_writer(&observer->processes, file->tail.path ? &file->tail : NULL,
                        stream->lines.bytes - stream->program_from, &file->writer))
        stream->writer = WRITER_LIVES;
}

/* Reading each process's descriptors is a third of a poll. It can wait a little while the job's standard
 * streams are growing, since a log is read from its start whenever it is found. */
static bool logs_can_wait(const struct observer *observer, const struct target *target)
{
    const struct files *files = &observer->files;
    bool grown = false;

    for (size_t i = 0; i < files->count; i++) {
        if (files->file[i]->found)
            return false;
        grown |= files->file[i]->grown > 0;
    }
    return grown && !observer_is_thorough(observer, target) &&
           observer->processes.count <= PROCESSES_PER_TURN;
}

static double shortest_stall_s(const struct target *target)
{
    return target->stall_s > 0 ? target->stall_s : target->idle_s;
}

/* A silence counts only as far as a search has covered it that left nothing out: up to now, or up to the
 * stall limit once that has passed. */
static bool is_covered(const struct observer *observer, const struct target *target, double searched_s)
{
    return searched_s >= fmin(observer->work_s, observer->advanced_s + shortest_stall_s(target));
}

static bool search_is_due(const struct observer *observer, const struct target *target, double searched_s)
{
    return observer->work_s - observer->advanced_s >= shortest_stall_s(target) &&
           !is_covered(observer, target, searched_s);
}

/* Relative names wait until the job has said where it runs. */
static void find_files(struct observer *observer, const struct target *target)
{
    struct files *files = &observer->files;
    bool everywhere =
        search_is_due(observer, target, observer->logs_sought_s) ||
        observer->work_s >= fmax(observer->logs_sought_s, observer->advanced_s) + target->orphan_search_s;

    add_standard_streams(files, target);
    if (!target->directory[0])
        return;
    /* Open files go first, so that a glob's matches cannot take their places. */
    if (everywhere || !logs_can_wait(observer, target))
        discover_logs(files, &observer->processes, target->directory, target->started, everywhere);
    if (everywhere)
        observer->logs_sought_s = observer->work_s;
    if (target->watch[0])
        files_match(files, target->watch, target->directory, target->started,
                    target->last || search_is_due(observer, target, files->search.last.began_s));
}

/* Whether a limit of ours may be hiding the job's progress. */
static bool is_past_a_limit(const struct observer *observer, const struct target *target)
{
    const struct files *files = &observer->files;
    const struct wildcard_search *search = &files->search;

    return (files->skipped && observer->work_s <= files->skipped_s + shortest_stall_s(target)) ||
           (target->progress[0] && !files->tracker->common.user_pattern) || search->last.cut_short ||
           (search->running && !(search->completed && is_covered(observer, target, search->last.began_s)));
}

static bool has_hidden_work(const struct observer *observer, const struct target *target)
{
    return observer->closed.ran_s > 0 &&
           observer->work_s <= observer->closed.ran_s + shortest_stall_s(target);
}

static void follow_closed_processes(struct observer *observer, const struct target *target)
{
    const struct closed_processes *closed = &observer->closed;

    /* A task is closed until it starts its program, and says where it runs just before that. */
    if (target->last || !target->directory[0])
        return;
    closed_processes_poll(&observer->closed, &observer->processes, observer->meter.refused, observer->work_s);
    if (closed_processes_last(closed, observer->work_s) && !target->watch[0] &&
        !observer->files.problem.text[0])
        error_write(&observer->files.problem, 0,
                    "the kernel does not show which files %s writes, as after sg or in a set-id program. "
                    "While it runs, silence does not stop this job, and a requeue keeps no copy of those "
                    "files. Name its log with --prebench-watch",
                    closed->name[0] ? closed->name : "one of this job's processes");
}

static void attribute_output(struct observer *observer, const struct target *target)
{
    struct authorship_input input = {
        .processes = &observer->processes,
        .written_bytes = observer->meter.usage.written_bytes,
        .writes_unseen = !target->whole || process_set_count_named(&observer->processes, SLURM_SRUN) ||
                         works_elsewhere(&observer->processes, target) || has_hidden_work(observer, target),
    };

    for (size_t i = 0; i < PIPES_MAX && observer->pipes[i].stream; i++)
        input.piped_bytes +=
            observer->pipes[i].stream->lines.bytes + observer->pipes[i].stream->lines.pending;
    if (target->last)
        authorship_conclude(&observer->files);
    else
        authorship_poll(&observer->ledger, &observer->files, &input);
    files_name(&observer->files, target->directory);
}

/* Returns how much the output grew. */
static int64_t read_output(struct observer *observer, const struct target *target)
{
    struct files *files = &observer->files;

    files->now_s = observer->work_s;
    find_files(observer, target);
    int64_t grown = files_read(files);

    for (size_t i = 0; i < files->tracker->count && target->last; i++)
        stream_flush(files->tracker->streams[i]);
    for (size_t i = 0; i < files->count; i++)
        follow_writer(observer, files->file[i]);
    for (size_t i = 0; i < PIPES_MAX && observer->pipes[i].stream; i++) {
        follow_writer(observer, &observer->pipes[i]);
        grown += observer->pipes[i].grown;
        observer->pipes[i].grown = 0;
    }
    follow_new_processes(observer);
    tracker_settle(files->tracker, observer->work_s);
    return grown;
}

/* Output that is fed between two polls can put the clock ahead of what the next poll finds. */
static double advance_work_clock(struct observer *observer, double now_s)
{
    observer->work_s = fmax(observer->work_s, now_s - observer->startup.startup.excused_s);
    return observer->work_s;
}

static void follow_containers(struct observer *observer, const struct target *target)
{
    startup_measure(&observer->startup, &observer->processes, target->startup_limit_s, target->now_s);
    container_cleanup_note(&observer->cleanup, &observer->processes);
    if (observer->cgroup.members[0])
        container_audit_cgroup(&observer->processes, target->job_id, &observer->audit.notices);
    if (target->last && !observer->abandoned)
        observer->abandoned = container_cleanup_end(&observer->cleanup, target->job_id);
    advance_work_clock(observer, target->now_s);
}

/* While a job computes and has shown no GPU, the search for one can wait. */
static void follow_gpus(struct observer *observer, const struct target *target)
{
    struct activity *activity = &observer->meter.activity;
    struct gpu_meter *gpus = &observer->gpus;

    if (gpus->state == GPU_NONE && !gpus->use.held && !gpus->use.allocated &&
        activity->busy_s >= observer->work_s && !observer_is_thorough(observer, target))
        return;
    gpu_poll(gpus, target->last ? &(struct process_set){0} : &observer->processes, observer->work_s);
    /* Time in which a GPU could not be asked must not count as idle later. */
    if (gpus->state == GPU_BUSY || gpus->state == GPU_UNKNOWN)
        activity->busy_s = activity->gpu_s = observer->work_s;
    if (!activity->paused && !target->last)
        gpu_audit(gpus, activity->busy_s >= observer->work_s, target->idle_s, &observer->audit.notices);
}

void observer_poll(struct observer *observer, const struct target *target, struct observation *observation)
{
    struct files *files = &observer->files;
    const struct error *engine_problem = &files->tracker->common.rule_set.problem;

    /* A faulty profile is reported for a silent job too. */
    if (!target->brief)
        streams_common_read(&files->tracker->common, target->app);
    find_processes(observer, target);
    follow_containers(observer, target);
    activity_measure(&observer->meter, &observer->processes,
                     observer->cgroup.freezer[0] && cgroup_is_frozen(&observer->cgroup),
                     read_output(observer, target), observer->work_s);
    follow_closed_processes(observer, target);
    attribute_output(observer, target);
    /* The audit is of threads that compute. */
    if (target->allocation.cpus[0] && !observer->meter.activity.paused &&
        observer->meter.activity.busy_s >= observer->work_s)
        audit_poll(&observer->audit, &observer->processes, &target->allocation,
                   &(struct audit_limits){target->crowded_s, target->idle_s}, target->now_s);
    follow_gpus(observer, target);
    input_reader_poll(&observer->inputs, target, &observer->processes,
                      observer_is_thorough(observer, target));
    *observation = (struct observation){
        .notices = observer->audit.notices,
        .has_output = observer->pipes[0].stream || files_any_readable(files),
        .misses_output = files_miss_named(files),
        .startup = observer->startup.startup,
        .gpus = observer->gpus.use,
        .inputs = observer->inputs.inputs,
        .activity = observer->meter.activity,
        .progress = *tracker_summarise(files->tracker),
    };
    observer->advanced_s = observation->progress.last_s;
    if (target->last && target->directory[0])
        startup_review(&observer->startup, target->preloaded, target->now_s, &observation->notices);
    /* A step's real progress may be on its user's terminal, and not in some log that it also writes. */
    observation->misses_output |= target->step_only && !target->output[0] && !target->watch[0] &&
                                  !files->tracker->common.program_list.programs;
    observation->activity.partial = !target->whole || observer->gpus.state == GPU_UNKNOWN ||
                                    !observer->processes.count ||
                                    works_elsewhere(&observer->processes, target);
    if (is_past_a_limit(observer, target))
        observation->misses_output = observation->activity.partial = true;
    if (has_hidden_work(observer, target)) {
        observation->misses_output |= !target->watch[0];
        observation->activity.partial = true;
    }
    /* Each is reported once, so with two they take turns. */
    bool engine_first = engine_problem->text[0] && (files->polls % 2 || !files->problem.text[0]);

    TEXT_SET(observation->problem, engine_first ? engine_problem->text : files->problem.text);
}

void observer_feed(struct observer *observer, size_t pipe, const char *data, size_t length, double now_s)
{
    observer->pipes[pipe].grown += (int64_t)length;
    stream_feed(observer->pipes[pipe].stream, data, length, advance_work_clock(observer, now_s));
    if (observer->pipe_may_lag[pipe])
        stream_forget_crash(observer->pipes[pipe].stream);
    observer->pipe_may_lag[pipe] = false;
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

    for (size_t i = 0; i < observer->files.count; i++) {
        const struct followed *file = observer->files.file[i];

        if (file->tail.inode && !file->foreign &&
            (!file->found || file->literal || file->grown_at || file->open_at))
            json_array_append_new(list, json_from_bytes(file->tail.path));
    }
    return list;
}

void observer_free(struct observer *observer)
{
    files_free(&observer->files);
    tracker_free(observer->files.tracker);
    process_set_free(&observer->processes);
    threads_free(&observer->audit.threads);
    gpu_meter_free(&observer->gpus);
    input_reader_free(&observer->inputs);
    container_cleanup_free(&observer->cleanup);
    json_decref(observer->abandoned);
}
