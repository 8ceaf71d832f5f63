#include "watchdogd/observe/timeline.h"

#include <math.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/linux/cpu_kin.h"
#include "watchdogd/progress/number.h"
#include "watchdogd/stacks/selection.h"

/* Points are at least this share of the run apart, and twice that after a thinning. */
static const double spacing = 2.0 / HISTORY_POINTS;

static const struct field step_fields[] = {FIELD(struct search_step, step),
                                           FIELD(struct search_step, objective),
                                           FIELD(struct search_step, force),
                                           {0}};

static const struct field cpu_fields[] = {FIELD(struct cpu_load, cpu),
                                          FIELD(struct cpu_load, core),
                                          FIELD(struct cpu_load, own),
                                          FIELD(struct cpu_load, threads),
                                          {0}};

static const struct field told_fields[] = {
    FIELD_OF_LIST(struct told_history, points, point_count, resources_fields),
    FIELD_OF_LIST(struct told_history, steps, step_count, step_fields),
    FIELD_OF_LIST(struct told_history, cpus, cpu_count, cpu_fields),
    FIELD(struct told_history, search),
    FIELD(struct told_history, threshold),
    FIELD(struct told_history, log),
    FIELD_OF_BYTES(struct told_history, tail),
    {0},
};

/* Drops the point whose neighbours are closest. The figures are totals, so nothing is miscounted. */
static void thin(struct history *history)
{
    struct resources *points = history->points;
    size_t least = 1;

    for (size_t i = 2; i + 1 < history->point_count; i++)
        if (points[i + 1].seconds - points[i - 1].seconds <
            points[least + 1].seconds - points[least - 1].seconds)
            least = i;
    points[least + 1].memory_bytes = fmax(points[least + 1].memory_bytes, points[least].memory_bytes);
    memmove(points + least, points + least + 1, (--history->point_count - least) * sizeof(*points));
}

static void add_point(struct history *history, const struct resources *point)
{
    if (history->point_count == HISTORY_POINTS)
        thin(history);
    struct resources *points = reallocarray(history->points, history->point_count + 1, sizeof(*points));

    if (!points)
        return;
    history->points = points;
    points[history->point_count++] = *point;
}

static void measure(struct history *history, const struct family *family, double now_s)
{
    const struct threads *threads = &history->meter.threads;
    double since_s = now_s - history->meter.total.seconds;
    char cpu[16];

    if (!family->count || since_s <= spacing * now_s)
        return;
    history->meter.from_birth = true;
    resources_look(&history->meter, family, now_s);
    add_point(history, &history->meter.total);
    history->ready = history->ready ? history->ready : json_object();
    history->ready_s += since_s;
    for (size_t i = 0; i < threads->count; i++)
        if (threads->item[i].runnable && TEXT_FORMAT(cpu, "%d", threads->item[i].cpu))
            tally_add(history->ready, cpu, since_s);
}

static void add_step(struct history *history, double objective, double force)
{
    double last = history->step_count ? history->steps[history->step_count - 1].step : 0;

    if (history->step_count == HISTORY_STEPS)
        memmove(history->steps, history->steps + 1, --history->step_count * sizeof(*history->steps));
    struct search_step *steps = reallocarray(history->steps, history->step_count + 1, sizeof(*steps));

    if (!steps)
        return;
    history->steps = steps;
    steps[history->step_count++] = (struct search_step){
        last + 1, objective == NUMBER_UNKNOWN ? NAN : objective, force == NUMBER_UNKNOWN ? NAN : force};
}

/* A profile lists its outer search first. That one is shown once it has begun, and an inner one until then.
 */
static void follow_search(struct history *history, const struct program *program)
{
    const struct profile *profile = program->application ? &program->application->profile : NULL;
    int index = 0;

    while (profile && (size_t)index < profile->minimiser_count && program->minimisers[index].steps == 0)
        index++;
    if (!profile || (size_t)index == profile->minimiser_count ||
        (history->step_count && index > history->search_index))
        return;
    const struct minimiser_spec *spec = &profile->minimisers[index];
    const struct minimiser *search = &program->minimisers[index];

    if (!text_equal(history->search, spec->name))
        history->step_count = history->steps_seen = 0;
    if (search->steps < history->steps_seen)
        history->steps_seen = 0;
    TEXT_SET(history->search, spec->name);
    history->search_index = index;
    history->threshold = spec->threshold == NO_VARIABLE ? NAN : program->variables[spec->threshold];
    /* The search itself keeps only its latest steps. */
    int64_t missed = search->steps - history->steps_seen - ITERATES_KEPT;

    if (missed > 0) {
        add_step(history, NAN, NAN);
        if (history->step_count)
            history->steps[history->step_count - 1].step += (double)missed - 1;
        history->steps_seen += missed;
    }
    for (; history->steps_seen < search->steps; history->steps_seen++) {
        const struct iterate *iterate = &search->recent[history->steps_seen % ITERATES_KEPT];

        add_step(history, iterate->objective, iterate->measures[0]);
    }
}

void history_look(struct history *history, const struct family *family, const struct tracker *tracker,
                  double now_s)
{
    measure(history, family, now_s);
    if (tracker->lead)
        follow_search(history, &tracker->lead->program);
}

static void tell_cpus(const struct history *history, const char *list, struct told_history *told)
{
    struct cpus own = {0};
    char name[16];

    cpus_parse(&own, list);
    struct cpus shown = own;

    for (void *at = json_object_iter(history->ready); at; at = json_object_iter_next(history->ready, at))
        cpus_add(&shown, (int)strtol(json_object_iter_key(at), NULL, 10));
    for (int cpu = 0, left = cpus_count(&shown); left > 0 && told->cpu_count < COUNT_OF(told->cpus); cpu++) {
        struct cpus core;

        if (!cpus_have(&shown, cpu))
            continue;
        left--;
        cpus_of_core("/sys", cpu, &core);
        TEXT_FORMAT(name, "%d", cpu);
        told->cpus[told->cpu_count++] = (struct cpu_load){cpu, cpus_first(&core), cpus_have(&own, cpu),
                                                          tally_get(history->ready, name) / history->ready_s};
    }
}

static void tell_tail(const struct files *files, struct told_history *told)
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
    ssize_t length = pread(fd, told->tail, LOG_TAIL_BYTES, from);

    for (ssize_t i = 0; i < length; i++)
        if (!told->tail[i])
            told->tail[i] = '?';
    const char *line = strchr(told->tail, '\n');

    if (from > 0 && line && line[1])
        memmove(told->tail, line + 1, strlen(line));
    TEXT_SET(told->log, best->tail.path);
}

json_t *history_encode(const struct history *history, const char *cpus, const struct files *files)
{
    AUTO_FREE struct told_history *told = calloc(1, sizeof(*told));

    if (!told)
        return NULL;
    for (; told->point_count < history->point_count; told->point_count++)
        told->points[told->point_count] = history->points[told->point_count];
    for (; told->step_count < history->step_count; told->step_count++)
        told->steps[told->step_count] = history->steps[told->step_count];
    TEXT_SET(told->search, history->search);
    told->threshold = history->threshold > 0 ? history->threshold : NAN;
    tell_cpus(history, cpus, told);
    tell_tail(files, told);
    json_t *object = fields_encode(told_fields, told);

    json_object_set_new(object, "version", json_integer(HISTORY_VERSION));
    return object;
}

struct told_history *history_decode(const json_t *object)
{
    struct told_history *told = calloc(1, sizeof(*told));

    if (told && fields_decode(told_fields, object, told, NULL) == 0)
        return told;
    free(told);
    return NULL;
}

void history_release(struct history *history)
{
    resource_meter_free(&history->meter);
    json_decref(history->ready);
    free(history->points);
    free(history->steps);
    *history = (struct history){0};
}
