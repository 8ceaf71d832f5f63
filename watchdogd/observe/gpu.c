#include "watchdogd/observe/gpu.h"

#include <math.h>
#include <string.h>

#include "common/base/duration.h"
#include "common/base/text.h"

/* The oldest processes have the environment that Slurm made. */
enum { ENVIRONMENTS_MAX = 3 };

struct search {
    struct gpu_readings held;
    char cause[GPU_CAUSE_SIZE]; /* why there may be others */
};

static void add_held(void *context, const char *name)
{
    struct search *search = context;
    struct gpu_readings *held = &search->held;

    for (size_t i = 0; i < held->count; i++)
        if (text_equal(held->item[i].name, name))
            return;
    if (held->count == GPUS_MAX)
        TEXT_FORMAT(search->cause, "only %d GPUs can be asked", GPUS_MAX);
    else
        text_set(held->item[held->count++].name, sizeof(held->item->name), name);
}

static void find_held(const struct process_set *processes, struct search *search)
{
    for (size_t i = 0; i < processes->count; i++) {
        const struct process *process = &processes->member[i];
        int r = process_visit_gpus(process->id.pid, add_held, search);

        /* Every GPU runtime starts threads. sshd and the like, which hide their descriptors too, do not. */
        if (r < 0 && r != -ENOENT && r != -ESRCH && process->threads > 1)
            TEXT_FORMAT(search->cause, "the open files of process %lld (%s) cannot be read: %s",
                        (long long)process->id.pid, process->name, strerror(-r));
    }
}

/* The user can change these variables, and so silence only a warning to themselves. */
static int64_t count_allocated(int64_t pid)
{
    CLEANUP(proc_cmdline_free) struct proc_cmdline environment = {0};
    int64_t count = 0;

    if (proc_cmdline_read(pid, "environ", &environment) < 0)
        return 0;
    const char *number = text_variable(environment.word, "SLURM_GPUS_ON_NODE");
    const char *list = text_variable(environment.word, "SLURM_STEP_GPUS");

    if (number && text_to_int(number, 0, GPUS_MAX, &count) == 0)
        return count;
    /* Older releases of Slurm only list them. */
    for (list = list ? list : text_variable(environment.word, "SLURM_JOB_GPUS"); list && *list;
         list = strchr(list + 1, ','))
        count++;
    return count;
}

static void note_work(struct gpu_meter *meter, const char *name, double now_s)
{
    int64_t i = 0;

    while (i < meter->use.used && !text_equal(meter->worked[i].name, name))
        i++;
    if (i == GPUS_MAX)
        return;
    meter->use.used += i == meter->use.used;
    TEXT_SET(meter->worked[i].name, name);
    meter->worked[i].at_s = now_s;
}

/* Of two figures, either of which may be NAN. */
static double sum_known(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

static double blend(double mean, double value, double weight)
{
    return isnan(mean) || weight >= 1 ? value : isnan(value) ? mean : mean + weight * (value - mean);
}

static void account(struct gpu_meter *meter, const struct gpu_readings *readings, double span_s)
{
    struct gpu_use *use = &meter->use;
    struct gpu_sample all = {NAN, NAN, NAN, NAN, ""};
    int with_use = 0;

    for (size_t i = 0; i < readings->count; i++) {
        const struct gpu_sample *sample = &readings->item[i].sample;

        with_use += !isnan(sample->use_percent);
        all.use_percent = sum_known(all.use_percent, sample->use_percent);
        all.memory_bytes = sum_known(all.memory_bytes, sample->memory_bytes);
        all.memory_total_bytes = sum_known(all.memory_total_bytes, sample->memory_total_bytes);
        all.power_w = sum_known(all.power_w, sample->power_w);
        if (!use->model[0])
            TEXT_SET(use->model, sample->model);
    }
    meter->memory_bytes = all.memory_bytes;
    if (span_s <= 0 || (!with_use && isnan(all.memory_bytes) && isnan(all.power_w)))
        return;
    if (use->seconds <= 0)
        use->memory_bytes = use->memory_total_bytes = NAN;
    use->seconds += span_s;
    use->use_percent = blend(use->use_percent, all.use_percent / with_use, span_s / use->seconds);
    use->power_w = blend(use->power_w, all.power_w, span_s / use->seconds);
    use->memory_bytes = fmax(use->memory_bytes, all.memory_bytes);
    use->memory_total_bytes = fmax(use->memory_total_bytes, all.memory_total_bytes);
}

static void ask(struct gpu_meter *meter, struct search *search, double now_s)
{
    struct gpu_readings *held = &search->held;
    int r = gpu_client_ask(&meter->client, held, now_s);

    meter->state = GPU_IDLE;
    if (r != 0)
        TEXT_SET(search->cause, meter->client.failure);
    if ((int64_t)held->count > meter->use.held)
        meter->use.held = (int64_t)held->count;
    if (r < 0)
        return;
    for (const struct gpu_reading *gpu = held->item; gpu < held->item + held->count; gpu++) {
        if (gpu->cause[0])
            TEXT_SET(search->cause, gpu->cause);
        meter->memory_changed |= gpu->memory_changed;
        if (gpu->sample.use_percent > 0 || gpu->memory_changed) {
            meter->state = GPU_BUSY;
            note_work(meter, gpu->name, now_s);
        }
    }
    account(meter, held, now_s - meter->polled_s);
}

static void poll_node(struct gpu_meter *meter, const struct process_set *processes, double now_s)
{
    struct search search = {0};

    for (size_t i = 0; i < processes->count && i < ENVIRONMENTS_MAX && !meter->use.allocated; i++)
        meter->use.allocated = count_allocated(processes->member[i].id.pid);
    find_held(processes, &search);
    if (search.held.count)
        ask(meter, &search, now_s);
    else
        gpu_client_stop(&meter->client);
    if (!search.cause[0])
        return;
    meter->unknown_s = now_s;
    TEXT_SET(meter->use.cause, search.cause);
    if (meter->state != GPU_BUSY) {
        meter->state = GPU_UNKNOWN;
        TEXT_SET(meter->cause, search.cause);
    }
}

void gpu_poll(struct gpu_meter *meter, const struct process_set *processes, double now_s)
{
    /* A meter that takes over from a lost one knows nothing of the time before. */
    if (!meter->started)
        meter->polled_s = meter->unknown_s = now_s;
    meter->started = true;
    meter->state = GPU_NONE;
    meter->cause[0] = meter->use.cause[0] = '\0';
    meter->memory_changed = false;
    meter->memory_bytes = NAN;
    if (meter->use.held || node_has_gpus())
        poll_node(meter, processes, now_s);
    meter->polled_s = now_s;
}

void gpu_audit(const struct gpu_meter *meter, bool active, double limit_s, struct notices *notices)
{
    double from_s = meter->polled_s - limit_s;
    int64_t allocated = meter->use.allocated;
    int64_t working = 0;

    for (int64_t i = 0; i < meter->use.used; i++)
        working += meter->worked[i].at_s >= from_s;
    /* A job that has stopped using its GPUs and all else has stalled, and one fault gets one warning. */
    if (working >= allocated || meter->unknown_s >= from_s || (!active && meter->use.used >= allocated) ||
        notices_have(notices, "idle_gpus"))
        return;
    notices_add(notices, "idle_gpus",
                "Ask for fewer GPUs, or check that the program was built for GPUs and is set to use them all",
                "it has used %lld of its %lld GPU%s on this node in the last %s", (long long)working,
                (long long)allocated, text_plural(allocated), DURATION(limit_s));
}

void gpu_meter_free(struct gpu_meter *meter)
{
    gpu_client_stop(&meter->client);
}
