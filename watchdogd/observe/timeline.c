#include "watchdogd/observe/timeline.h"

#include <math.h>
#include <string.h>

#include "common/base/counter_map.h"
#include "common/base/text.h"
#include "common/linux/cpus.h"
#include "watchdogd/progress/number.h"

/* Points are at least this share of the run apart, and twice that after a thinning. */
static const double spacing = 2.0 / TIMELINE_POINTS;

static const struct field step_fields[] = {FIELDS(struct search_step, step, objective, force), {0}};

static const struct field cpu_fields[] = {FIELDS(struct cpu_load, cpu, core, own, threads), {0}};

static const struct field gpu_point_fields[] = {
    FIELDS(struct gpu_point, seconds, asked_s, busy_s, energy_j, memory_bytes),
    {0},
};

static const struct field stored_fields[] = {
    FIELD_OF_LIST(struct stored_timeline, gpu_points, gpu_point_count, gpu_point_fields),
    FIELD_OF_LIST(struct stored_timeline, points, point_count, resources_fields),
    FIELD_OF_LIST(struct stored_timeline, steps, step_count, step_fields),
    FIELD_OF_LIST(struct stored_timeline, cpus, cpu_count, cpu_fields),
    FIELDS(struct stored_timeline, search, threshold, broken_step, log),
    FIELD_OF_BYTES(struct stored_timeline, tail),
    {0},
};

/* Drops the point whose neighbours are closest. The figures are totals, so nothing is miscounted. */
#define THIN(points, count)                                                                                  \
    do {                                                                                                     \
        size_t min = 1;                                                                                      \
                                                                                                             \
        for (size_t i = 2; i + 1 < (count); i++)                                                             \
            if ((points)[i + 1].seconds - (points)[i - 1].seconds <                                          \
                (points)[min + 1].seconds - (points)[min - 1].seconds)                                       \
                min = i;                                                                                     \
        (points)[min + 1].memory_bytes = fmax((points)[min + 1].memory_bytes, (points)[min].memory_bytes);   \
        memmove((points) + min, (points) + min + 1, (--(count)-min) * sizeof(*(points)));                    \
    } while (0)

static void measure(struct timeline *timeline, const struct process_set *processes, double now_s)
{
    const struct threads *threads = &timeline->meter.threads;
    double since_s = now_s - timeline->meter.total.seconds;
    char cpu[16];

    if (!processes->count || since_s <= spacing * now_s)
        return;
    timeline->meter.from_birth = true;
    resources_poll(&timeline->meter, processes, now_s);
    if (timeline->stored.point_count == TIMELINE_POINTS)
        THIN(timeline->stored.points, timeline->stored.point_count);
    timeline->stored.points[timeline->stored.point_count++] = timeline->meter.total;
    timeline->ready = timeline->ready ? timeline->ready : json_object();
    timeline->ready_s += since_s;
    for (size_t i = 0; i < threads->count; i++)
        if (threads->item[i].runnable && TEXT_FORMAT(cpu, "%d", threads->item[i].cpu))
            counter_map_add(timeline->ready, cpu, since_s);
}

void timeline_note_gpus(struct timeline *timeline, const struct gpu_meter *gpus, double now_s)
{
    const struct gpu_use *use = &gpus->use;
    struct gpu_point *points = timeline->stored.gpu_points;
    size_t *count = &timeline->stored.gpu_point_count;

    if (use->seconds <= 0 || (*count && now_s - points[*count - 1].seconds <= spacing * now_s))
        return;
    if (*count == TIMELINE_POINTS)
        THIN(points, *count);
    points[(*count)++] = (struct gpu_point){now_s, use->seconds, use->seconds * use->use_percent / 100,
                                            use->seconds * use->power_w, gpus->memory_bytes};
}

/* The latest steps stay whole, since they show a cycle. Of the others, the one with the closest neighbours
 * goes. */
static void thin_steps(struct stored_timeline *timeline)
{
    struct search_step *steps = timeline->steps;
    size_t dropped = 1;

    for (size_t i = 2; i < TIMELINE_STEPS - ITERATES_KEPT / 2; i++)
        if (steps[i + 1].step - steps[i - 1].step < steps[dropped + 1].step - steps[dropped - 1].step)
            dropped = i;
    memmove(steps + dropped, steps + dropped + 1, (--timeline->step_count - dropped) * sizeof(*steps));
}

static double last_step(const struct stored_timeline *timeline)
{
    return timeline->step_count ? timeline->steps[timeline->step_count - 1].step : 0;
}

static void add_step(struct stored_timeline *timeline, double step, double objective, double force)
{
    if (timeline->step_count == TIMELINE_STEPS)
        thin_steps(timeline);
    if (isfinite(objective) && isfinite(force))
        timeline->broken_step = 0;
    else if (timeline->broken_step == 0)
        timeline->broken_step = step;
    timeline->steps[timeline->step_count++] = (struct search_step){
        step, objective == NUMBER_UNKNOWN ? NAN : objective, force == NUMBER_UNKNOWN ? NAN : force};
}

/* Once for each poll, where the program's profile has a variable named "energy". */
static void follow_energy(struct stored_timeline *timeline, const struct program *program)
{
    const struct app_profile *profile = &program->application->profile;
    size_t counter = program_main_counter(program);
    size_t energy = 0;

    while (energy < profile->variable_count && !text_equal(profile->variables[energy], "energy"))
        energy++;
    if (energy == profile->variable_count || counter == profile->counter_count)
        return;
    /* A variable that was never set is 0. */
    if (program_count(program, counter) > last_step(timeline) && program->variables[energy] != 0)
        add_step(timeline, program_count(program, counter), program->variables[energy], NUMBER_UNKNOWN);
    if (program->nan.strength && program->nan.step > 0)
        timeline->broken_step = program->nan.step;
}

/* A profile lists its outer search first. That one is shown once it has begun, and an inner one until then.
 */
static void follow_search(struct timeline *timeline, const struct program *program)
{
    const struct app_profile *profile = program->application ? &program->application->profile : NULL;
    int index = 0;

    while (profile && (size_t)index < profile->minimiser_count && program->minimisers[index].steps == 0)
        index++;
    if (!profile || (size_t)index == profile->minimiser_count ||
        (timeline->stored.step_count && index > timeline->search_index))
        return;
    const struct minimiser_spec *spec = &profile->minimisers[index];
    const struct minimiser *search = &program->minimisers[index];

    if (!text_equal(timeline->stored.search, spec->name))
        timeline->stored.step_count = timeline->steps_seen = 0;
    if (search->steps < timeline->steps_seen)
        timeline->steps_seen = 0;
    TEXT_SET(timeline->stored.search, spec->name);
    timeline->search_index = index;
    timeline->stored.threshold = spec->threshold == NO_VARIABLE ? NAN : program->variables[spec->threshold];
    /* The search itself keeps only its latest steps. */
    int64_t missed = search->steps - timeline->steps_seen - ITERATES_KEPT;
    double step = last_step(&timeline->stored) + fmax((double)missed, 0);

    for (timeline->steps_seen += missed > 0 ? missed : 0; timeline->steps_seen < search->steps;
         timeline->steps_seen++) {
        const struct iterate *iterate = &search->recent[timeline->steps_seen % ITERATES_KEPT];

        add_step(&timeline->stored, ++step, iterate->objective, iterate->measures[0]);
    }
}

void timeline_poll(struct timeline *timeline, const struct process_set *processes,
                   const struct tracker *tracker, double now_s)
{
    measure(timeline, processes, now_s);
    if (tracker->lead)
        follow_search(timeline, &tracker->lead->program);
    if (tracker->lead && tracker->lead->program.application && !timeline->stored.search[0])
        follow_energy(&timeline->stored, &tracker->lead->program);
}

static void store_cpus(const struct timeline *timeline, const char *list, struct stored_timeline *stored)
{
    struct cpus own = {0};
    char name[16];

    cpus_parse(&own, list);
    struct cpus shown = own;

    for (void *at = json_object_iter(timeline->ready); at; at = json_object_iter_next(timeline->ready, at))
        cpus_add(&shown, (int)strtol(json_object_iter_key(at), NULL, 10));
    for (int cpu = 0, left = cpus_count(&shown); left > 0 && stored->cpu_count < COUNT_OF(stored->cpus);
         cpu++) {
        struct cpus core;

        if (!cpus_have(&shown, cpu))
            continue;
        left--;
        cpus_of_core(SYSFS, cpu, &core);
        TEXT_FORMAT(name, "%d", cpu);
        stored->cpus[stored->cpu_count++] =
            (struct cpu_load){cpu, cpus_first(&core), cpus_have(&own, cpu),
                              counter_map_get(timeline->ready, name) / timeline->ready_s};
    }
}

static void store_tail(const struct files *files, struct stored_timeline *stored)
{
    const struct followed *best = NULL;
    struct stat status;

    for (size_t i = 0; i < files->count; i++) {
        const struct followed *file = files->file[i];

        if (file->readable &&
            (!best || file->stream == files->tracker->lead ||
             (best->stream != files->tracker->lead && file->stream->marked_s > best->stream->marked_s)))
            best = file;
    }
    AUTO_CLOSE int fd = best ? file_open_regular(AT_FDCWD, best->tail.path, O_RDONLY, &status) : -1;

    if (fd < 0)
        return;
    off_t from = status.st_size > LOG_TAIL_BYTES ? status.st_size - LOG_TAIL_BYTES : 0;
    ssize_t length = pread(fd, stored->tail, LOG_TAIL_BYTES, from);

    for (ssize_t i = 0; i < length; i++)
        if (!stored->tail[i])
            stored->tail[i] = '?';
    const char *line = strchr(stored->tail, '\n');

    if (from > 0 && line && line[1])
        memmove(stored->tail, line + 1, strlen(line));
    TEXT_SET(stored->log, best->tail.path);
}

json_t *timeline_encode(const struct timeline *timeline, const char *cpus, const struct files *files)
{
    AUTO_FREE struct stored_timeline *stored = calloc(1, sizeof(*stored));

    if (!stored)
        return NULL;
    *stored = timeline->stored;
    stored->threshold = stored->threshold > 0 ? stored->threshold : NAN;
    store_cpus(timeline, cpus, stored);
    store_tail(files, stored);
    json_t *object = fields_encode(stored_fields, stored);

    json_object_set_new(object, "version", json_integer(TIMELINE_VERSION));
    return object;
}

struct stored_timeline *timeline_decode(const json_t *object)
{
    struct stored_timeline *stored = calloc(1, sizeof(*stored));

    if (stored && fields_decode(stored_fields, object, stored, NULL) == 0)
        return stored;
    free(stored);
    return NULL;
}

void timeline_release(struct timeline *timeline)
{
    threads_free(&timeline->meter.threads);
    json_decref(timeline->ready);
}
