/* A job's image as the plugin sees it. The functions are in the order of their hooks, and do nothing for a
 * step without an image. */
#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "common/base/duration.h"
#include "common/base/spawn.h"
#include "common/base/text.h"
#include "common/linux/podman.h"
#include "common/linux/prefix.h"
#include "spank_prebench/step.h"

/* A watched script's options are withheld from its commands, so these bring the image to its steps. */
#define SOURCE_VARIABLE "SLURM_PREBENCH_IMAGE"
#define LIMIT_VARIABLE "SLURM_PREBENCH_STARTUP"
#define READY_VARIABLE "SLURM_PREBENCH_IMAGE_READY"

/* prebench-image keeps to the limit itself, unless it hangs on a dead mount. */
static const double answer_margin_s = 10;
/* The first task may calibrate before it loads. */
static const double leader_margin_s = 180;

/* In memory that the tasks share until they exec. */
struct image_board {
    atomic_bool settled;
    char id[IMAGE_ID_SIZE]; /* empty for a refusal */
    char view[PODMAN_VIEW_SIZE];
};

/* A job that another has submitted must not take that one's image. */
static void forget_inherited(spank_t spank)
{
    static const char *const names[] = {SOURCE_VARIABLE, LIMIT_VARIABLE, READY_VARIABLE, STEP_VARIABLE};

    /* A user may set that one for a script that runs without the option. */
    if (job_get(spank, STEP_VARIABLE))
        spank_unsetenv(spank, IMAGE_VARIABLE);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        spank_unsetenv(spank, names[i]);
}

static void put_shim_in_path(spank_t spank)
{
    const char *dirs = job_get(spank, "PATH");
    char shim[PATH_MAX];

    if (prefix_path(SHIM_DIR, shim, sizeof(shim)) < 0 || (dirs && text_after(dirs, shim)))
        return;
    AUTO_FREE char *path = text_new("%s:%s", shim, dirs ? dirs : "/usr/local/bin:/usr/bin:/bin");

    if (path)
        spank_setenv(spank, "PATH", path, 1);
}

void image_pass_on(struct image_launch *launch, const struct settings *settings)
{
    launch->passes_on = settings->origin[SETTING_IMAGE] == ORIGIN_USER;
    TEXT_SET(launch->request.source, launch->passes_on ? settings->image : "");
}

void image_prepare(spank_t spank, struct image_launch *launch, const struct launch_context *context)
{
    const struct settings *settings = context->settings;
    struct image_request *request = &launch->request;

    launch->node = context->node;
    launch->batch = context->start->step_id == STEP_BATCH;
    launch->under_batch = context->start->under_batch;
    *request = (struct image_request){.job_id = context->start->job_id,
                                      .nodes = launch->batch ? job_number(spank, "SLURM_JOB_NUM_NODES") : 1,
                                      .cache_bytes = settings->image_cache_bytes,
                                      .limit_s = settings->startup_s};
    if (launch->batch)
        forget_inherited(spank);
    if (launch->under_batch && settings->origin[SETTING_IMAGE] != ORIGIN_USER) {
        job_text(spank, SOURCE_VARIABLE, request->source, sizeof(request->source));
        job_text(spank, READY_VARIABLE, launch->id, sizeof(launch->id));
        request->limit_s = fmax(request->limit_s, (double)job_number(spank, LIMIT_VARIABLE));
    } else if (settings->enabled) {
        TEXT_SET(request->source, settings->image);
    } else {
        image_pass_on(launch, settings);
    }
    if (!request->source[0] || launch->passes_on)
        return;
    void *shared =
        mmap(NULL, sizeof(*launch->board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    launch->board = shared == MAP_FAILED ? NULL : shared;
    TEXT_FORMAT(launch->step, "%lld.%016" PRIx64, (long long)request->job_id, random_bits());
    spank_setenv(spank, STEP_VARIABLE, launch->step, 1);
    put_shim_in_path(spank);
}

static bool steers_loader(const char *variable)
{
    return text_after(variable, "LD_");
}

static int run_loader(spank_t spank, const struct image_request *request, struct deadline *deadline,
                      char **output, struct error *error)
{
    const char *libraries = job_get(spank, "LD_LIBRARY_PATH");
    AUTO_FREE char *json = image_encode(image_request_fields, request);
    AUTO_FREE char *setting = libraries ? text_new(JOB_LIBRARIES_VARIABLE "=%s", libraries) : NULL;
    char program[PATH_MAX];

    if (!json)
        return fail_memory(error);
    if (prefix_path(IMAGE_PROGRAM, program, sizeof(program)) < 0)
        return fail(error, -ENOENT, "cannot find " IMAGE_PROGRAM);
    struct spawn child = {.argv = ARGV(program, json),
                          .environment = job_variables(spank),
                          .withholds = steers_loader,
                          .variable = setting,
                          .grace_s = PODMAN_GRACE_S};

    return spawn_run(&child, deadline, output, error);
}

static void report(const struct image_launch *launch, const struct image_request *request,
                   const struct image_answer *answer, double seconds, struct claim *claim)
{
    const char *where = request->nodes > 1 && answer->everywhere ? "all of the job's nodes" : launch->node;
    const struct notices *notices = &answer->notices;

    plugin_say_notices(notices, NULL, !answer->id[0]);
    for (const struct notice *notice = notices->item; notice < notices->item + notices->count; notice++)
        notices_add(&claim->notices, notice->kind, notice->advice, "%s", notice->reason);
    if (answer->id[0] && (answer->loaded || !launch->under_batch))
        plugin_say("image %s (%.12s, %.0f MiB) was %s %s in %s", image_name(request->source), answer->id,
                   (double)answer->bytes / (1 << 20), answer->loaded ? "loaded on" : "found on", where,
                   DURATION(seconds));
}

static void lead(spank_t spank, const struct image_launch *launch, struct claim *claim)
{
    struct deadline deadline = deadline_of(launch->request.limit_s + answer_margin_s);
    struct image_request request = launch->request;
    struct image_answer answer = {0};
    AUTO_FREE char *output = NULL;
    struct error error;
    char limit[24];
    int r = image_resolve_source(launch->request.source, request.source, &error);

    /* Slurm sets this variable only after the earlier hooks. */
    request.rerun = launch->batch && job_number(spank, "SLURM_RESTART_COUNT") > 0;
    if (r == 0)
        r = run_loader(spank, &request, &deadline, &output, &error);
    if (r == 0 && image_decode(image_answer_fields, output, &answer) < 0)
        r = fail(&error, -EBADMSG, "the answer of prebench-image is damaged");
    if (r < 0)
        image_refuse(&answer, &request, launch->node, r, &error);
    /* Before the others can exit, since that may get this task killed. */
    report(launch, &request, &answer, deadline.spent_s, claim);
    TEXT_SET(claim->image, request.source);
    if (answer.id[0]) {
        claim->startup_s = deadline.spent_s;
        claim->load_s = fmin(answer.load_s, deadline.spent_s);
    }
    if (launch->batch) {
        TEXT_SET(claim->missing, answer.missing);
        TEXT_FORMAT(limit, "%.0f", ceil(request.limit_s));
        job_set(spank, SOURCE_VARIABLE, request.source);
        job_set(spank, LIMIT_VARIABLE, limit);
        if (answer.everywhere)
            job_set(spank, READY_VARIABLE, answer.id);
    }
    TEXT_SET(launch->board->id, answer.id);
    atomic_store(&launch->board->settled, true);
}

static void await_leader(const struct image_launch *launch)
{
    struct deadline deadline = deadline_of(launch->request.limit_s + leader_margin_s);

    while (!atomic_load(&launch->board->settled))
        if (!deadline_nap(&deadline)) {
            plugin_say("error: the step's first task on %s never said whether the image is ready",
                       launch->node);
            return;
        }
}

/* With an empty variable, `podman run $PREBENCH_IMAGE COMMAND` would pull an image named like the command. */
static void name_for_podman(spank_t spank, const char *given)
{
    const char *layout = text_after(given, "oci-archive:") ? "oci-archive:" : "docker-archive:";
    char source[IMAGE_SIZE];
    char name[IMAGE_SIZE + 32];

    image_resolve_source(given, source, NULL);
    TEXT_FORMAT(name, "%s%s", image_is_archive(source) ? layout : "", source);
    spank_setenv(spank, IMAGE_VARIABLE, name, 1);
}

void image_enter(spank_t spank, const struct image_launch *launch, struct claim *claim)
{
    char id[IMAGE_ID_SIZE];

    if (launch->passes_on)
        name_for_podman(spank, launch->request.source);
    if (!launch->board || claim->refused)
        return;
    const char *runtime_dir = job_get(spank, "XDG_RUNTIME_DIR");

    if (runtime_dir && !podman_can_use_runtime_dir(runtime_dir))
        spank_unsetenv(spank, "XDG_RUNTIME_DIR");
    /* slurmstepd may be outside the namespace that has the job's own /tmp. */
    if (job_item(spank, S_TASK_ID) == 0)
        podman_view(job_get(spank, "XDG_RUNTIME_DIR"), job_get(spank, "TMPDIR"), launch->board->view);
    if (!launch->id[0] && job_item(spank, S_TASK_ID) == 0)
        lead(spank, launch, claim);
    else if (!launch->id[0])
        await_leader(launch);
    TEXT_SET(id, launch->id[0] ? launch->id : launch->board->id);
    spank_setenv(spank, IMAGE_VARIABLE, id, 1);
    claim->refused = !id[0];
}

json_t *image_finish(spank_t spank, struct image_launch *launch)
{
    if (!launch->board)
        return NULL;
    char view[PODMAN_VIEW_SIZE];

    text_set_bytes(view, sizeof(view), launch->board->view, strnlen(launch->board->view, sizeof(view)));
    munmap(launch->board, sizeof(*launch->board));
    launch->board = NULL;
    /* No task has run. */
    if (!view[0])
        return NULL;
    json_t *environment = json_array();

    for (char **variable = job_variables(spank); *variable; variable++)
        if (podman_heeds(*variable))
            json_array_append_new(environment, json_from_bytes(*variable));
    return json_pack("{s:s, s:s, s:o}", "step", launch->step, "view", view, "environment", environment);
}
