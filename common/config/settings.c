#include "common/config/settings.h"

#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

#include "common/base/duration.h"
#include "common/base/fields.h"
#include "common/base/text.h"
#include "common/config/counters.h"

const char *const action_names[] = {"none", "flag", "requeue", "hold", "cancel", "signal", NULL};
const char *const bind_names[] = {"off", "check", "cores", NULL};

static int refuse(const char *text, const char *forms, struct error *error)
{
    return fail(error, -EINVAL, "bad value '%.100s': expected %s", text, forms);
}

static int parse_switch(const char *text, void *value, struct error *error)
{
    static const char *const words[] = {"off", "on", "no", "yes", "false", "true", "0", "1", NULL};
    int index = text_index(words, text);

    *(bool *)value = index % 2 == 1;
    return index < 0 ? refuse(text, "on or off", error) : 0;
}

static bool is_strict(const char *text)
{
    return text && strcasecmp(text, "strict") == 0;
}

static int parse_enabled(const char *text, void *value, struct error *error)
{
    return parse_switch(is_strict(text) ? "on" : text, value, NULL) < 0
               ? refuse(text, "on, off or strict", error)
               : 0;
}

/* `value` is an enum in the order of `words`. */
static int parse_choice(const char *text, const char *const *words, const char *forms, void *value,
                        struct error *error)
{
    *(int *)value = text_index(words, text);
    return *(int *)value < 0 ? refuse(text, forms, error) : 0;
}

static int parse_exclusive(const char *text, void *value, struct error *error)
{
    return parse_choice(text, (const char *[]){"off", "warn", "require", NULL}, "warn, require or off", value,
                        error);
}

static int parse_bind(const char *text, void *value, struct error *error)
{
    return parse_choice(text, bind_names, "check, cores or off", value, error);
}

static int parse_calibrate(const char *text, void *value, struct error *error)
{
    return parse_choice(text, (const char *[]){"off", "on", "fresh", NULL}, "on, fresh or off", value, error);
}

static int parse_slow_node(const char *text, void *value, struct error *error)
{
    return parse_choice(text, (const char *[]){"warn", "requeue", NULL}, "warn or requeue", value, error);
}

static int parse_profiling(const char *text, void *value, struct error *error)
{
    return parse_choice(text, (const char *[]){"off", "incident", "always", NULL}, "incident, always or off",
                        value, error);
}

static int parse_require(const char *text, void *value, struct error *error)
{
    return isa_parse_need(text, value, error);
}

static int parse_time(const char *text, void *value, struct error *error)
{
    return duration_parse(text, value) < 0 ? refuse(text, DURATION_FORMS, error) : 0;
}

static int parse_limit(const char *text, void *value, struct error *error)
{
    if (duration_parse(text, value) < 0 || *(double *)value <= 0)
        return refuse(text, DURATION_FORMS ", above zero", error);
    return 0;
}

static int parse_poll(const char *text, void *value, struct error *error)
{
    if (duration_parse(text, value) < 0 || *(double *)value < 0.01 || *(double *)value > 3600)
        return refuse(text, DURATION_FORMS ", from 10ms to 1h", error);
    return 0;
}

static int parse_count(const char *text, void *value, struct error *error)
{
    return text_to_int(text, 0, 100, value) < 0 ? refuse(text, "a whole number from 0 to 100", error) : 0;
}

static int parse_size(const char *text, void *value, struct error *error)
{
    static const char *const units[] = {"K", "M", "G", "KB", "MB", "GB", "KiB", "MiB", "GiB", NULL};
    size_t digits = strspn(text, "0123456789");
    int unit = text_index(units, text + digits + strspn(text + digits, " "));

    if (digits == 0 || digits > 6 || unit < 0 || strtoll(text, NULL, 10) == 0)
        return refuse(text, "a size such as 512K, 100M or 2G", error);
    *(int64_t *)value = strtoll(text, NULL, 10) << (10 * (unit % 3 + 1));
    return 0;
}

int workload_check_name(const char *name, struct error *error)
{
    char clean[WORKLOAD_SIZE];

    TEXT_SET(clean, name);
    return name[0] && text_equal(clean, name) ? 0 : refuse(name, "a name of 1 to 80 printable bytes", error);
}

static int parse_workload(const char *text, void *value, struct error *error)
{
    text_set(value, WORKLOAD_SIZE, text);
    return workload_check_name(text, error);
}

static int parse_build(const char *text, void *value, struct error *error)
{
    text_set(value, BUILD_SIZE, text);
    return text[0] && text_equal(value, text) ? 0 : refuse(text, "a name of 1 to 79 printable bytes", error);
}

static int parse_stop_after(const char *text, void *value, struct error *error)
{
    struct stop_after *stop = value;
    size_t length = strchr(text, ':') ? strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_") : 0;

    text_set_bytes(stop->counter, sizeof(stop->counter), text, length);
    if (length >= sizeof(stop->counter) || (length && text[length++] != ':') ||
        text_to_int(text + length, 1, INT64_MAX, &stop->steps) < 0)
        return refuse(text, "a number of steps, with or without its counter: 500, opt_step:3", error);
    return 0;
}

static int parse_watch(const char *text, void *value, struct error *error)
{
    if (!text[strspn(text, ", ")] || !text_format(value, WATCH_SIZE, "%s", text))
        return refuse(text, "file names or globs, separated by commas, in at most 1023 bytes", error);
    return 0;
}

static int parse_image(const char *text, void *value, struct error *error)
{
    text_set(value, IMAGE_SIZE, text);
    if (!text[0] || text[0] == '-' || !text_equal(value, text))
        return refuse(text, "an image's reference or an archive's path, in at most 1023 bytes", error);
    return 0;
}

static int parse_app(const char *text, void *value, struct error *error)
{
    if (!text[0] || text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_-")] ||
        !text_format(value, APP_PROFILE_NAME_SIZE, "%s", text))
        return refuse(text, "auto, generic or a profile's name, in lower case", error);
    return 0;
}

static int parse_progress(const char *text, void *value, struct error *error)
{
    if (!text[0] || !text_format(value, PATTERN_SIZE, "%s", text))
        return refuse(text, "a regular expression of at most 511 bytes", error);
    return 0;
}

static int parse_action(const char *text, void *value, struct error *error)
{
    /* The ones that scancel knows by name and a job can sensibly be sent. */
    static const char *const names[] = {"HUP",  "INT",  "QUIT", "ABRT", "KILL", "ALRM", "TERM",
                                        "USR1", "USR2", "URG",  "CONT", "XCPU", NULL};
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGKILL, SIGALRM,
                                  SIGTERM, SIGUSR1, SIGUSR2, SIGURG,  SIGCONT, SIGXCPU};
    struct response *response = value;
    int action = text_index(action_names, text);

    if (action == ACTION_FLAG || action == ACTION_REQUEUE || action == ACTION_CANCEL) {
        *response = (struct response){.action = action};
        return 0;
    }
    if (strncasecmp(text, "signal:", 7) == 0) {
        int index = text_index(names, text + (strncasecmp(text + 7, "SIG", 3) == 0 ? 10 : 7));

        if (index >= 0) {
            *response = (struct response){ACTION_SIGNAL, numbers[index], names[index]};
            return 0;
        }
    }
    return refuse(text,
                  "flag, requeue, cancel or signal:NAME, with NAME one of HUP, INT, QUIT, ABRT, KILL, ALRM, "
                  "TERM, USR1, USR2, URG, CONT, XCPU",
                  error);
}

struct definition {
    struct setting_info info;
    int (*parse)(const char *text, void *value, struct error *error);
    size_t offset, size;
    const char *initial;
};

#define AT(member) offsetof(struct settings, member), sizeof(((struct settings *)0)->member)
#define JOB_OPTION(name) name, name, "prebench-" name
#define FOR_ALL (FOR_SLURM | FOR_RUN | FOR_REPLAY)

static const struct definition definitions[SETTING_COUNT] = {
    [SETTING_ENABLED] =
        {{"enabled", NULL, "prebench", "on|off|strict",
          "watch this job for runaways; strict also takes whole, fit nodes and binds to cores", FOR_SLURM},
         parse_enabled,
         AT(enabled),
         "off"},
    [SETTING_EXCLUSIVE] = {{JOB_OPTION("exclusive"), "MODE",
                            "a shared node: warn (default), require a whole one, or off", FOR_SLURM},
                           parse_exclusive,
                           AT(exclusive),
                           "warn"},
    [SETTING_BIND] = {{JOB_OPTION("bind"), "MODE",
                       "check (default), cores (a physical core for each CPU) or off", FOR_SLURM | FOR_RUN},
                      parse_bind,
                      AT(bind),
                      "check"},
    [SETTING_REQUIRE] = {{JOB_OPTION("require"), "FEATURES",
                          "CPU features or a level, such as avx2,fma or x86-64-v3", FOR_SLURM | FOR_RUN},
                         parse_require,
                         AT(require),
                         NULL},
    [SETTING_CALIBRATE] = {{JOB_OPTION("calibrate"), "MODE",
                            "measure the node first: on (default; cached), fresh or off",
                            FOR_SLURM | FOR_RUN},
                           parse_calibrate,
                           AT(calibrate),
                           "on"},
    [SETTING_SLOW_NODE] = {{"slow_node", "slow-node", "prebench-slow-node", "MODE",
                            "on a slow node: warn (default), or requeue to another", FOR_SLURM},
                           parse_slow_node,
                           AT(slow_node),
                           "warn"},
    [SETTING_IMAGE] = {{JOB_OPTION("image"), "IMAGE",
                        "a Podman reference or archive, loaded once for each node; run $PREBENCH_IMAGE",
                        FOR_SLURM},
                       parse_image,
                       AT(image),
                       NULL},
    [SETTING_STARTUP] = {{JOB_OPTION("startup"), "TIME", "longest time for a container to load and start",
                          FOR_SLURM | FOR_RUN},
                         parse_limit,
                         AT(startup_s),
                         "30m"},
    [SETTING_IMAGE_CACHE] = {{.key = "image_cache"}, parse_size, AT(image_cache_bytes), "50G"},
    [SETTING_WORKLOAD] = {{JOB_OPTION("workload"), "NAME", "name of the baseline to compare with", FOR_ALL},
                          parse_workload,
                          AT(workload),
                          NULL},
    [SETTING_BUILD] = {{JOB_OPTION("build"), "NAME",
                        "which build this run uses; it gets that as PREBENCH_BUILD", FOR_SLURM | FOR_RUN},
                       parse_build,
                       AT(build),
                       NULL},
    [SETTING_STOP_AFTER] = {{"stop_after", "stop-after", "prebench-stop-after", "STEPS",
                             "for a trial: end it after so many steps (500, opt_step:3)",
                             FOR_SLURM | FOR_RUN},
                            parse_stop_after,
                            AT(stop_after),
                            NULL},
    [SETTING_EXPECT] = {{JOB_OPTION("expect"), "TIME", "expected run time: warn at 1.5x, act at 2x", FOR_ALL},
                        parse_limit,
                        AT(expect_s),
                        NULL},
    [SETTING_STALL] = {{JOB_OPTION("stall"), "TIME", "longest time without progress", FOR_ALL},
                       parse_limit,
                       AT(stall_s),
                       NULL},
    [SETTING_WATCH] = {{JOB_OPTION("watch"), "FILES", "files or globs to follow, separated by commas",
                        FOR_SLURM | FOR_RUN},
                       parse_watch,
                       AT(watch),
                       NULL},
    [SETTING_APP] = {{JOB_OPTION("app"), "NAME",
                      "the application's profile: auto (default), generic or a name", FOR_ALL},
                     parse_app,
                     AT(app),
                     "auto"},
    [SETTING_PROGRESS] = {{JOB_OPTION("progress"), "REGEX",
                           "your progress lines; group 1 is the counter, 2 its total", FOR_ALL},
                          parse_progress,
                          AT(progress),
                          NULL},
    [SETTING_ACTION] = {{JOB_OPTION("action"), "ACTION", "flag (default), requeue, cancel or signal:NAME",
                         FOR_ALL},
                        parse_action,
                        AT(response),
                        "flag"},
    [SETTING_PROFILE] = {{JOB_OPTION("profile"), "WHEN",
                          "sample its stacks: at an incident (default), always, or off", FOR_SLURM},
                         parse_profiling,
                         AT(profiling),
                         "incident"},
    [SETTING_POLL] = {{"poll", "poll", NULL, "TIME", "time between polls of the job", FOR_RUN},
                      parse_poll,
                      AT(poll_s),
                      "10s"},
    [SETTING_MIN_LIMIT] = {{"min_limit", "min-limit", NULL, "TIME", "floor under every learned limit",
                            FOR_RUN | FOR_REPLAY},
                           parse_time,
                           AT(min_limit_s),
                           "10m"},
    [SETTING_GRACE] = {{"grace", "grace", NULL, "TIME", "time from reaching `act` to acting", FOR_RUN},
                       parse_time,
                       AT(grace_s),
                       "5m"},
    [SETTING_MAX_REQUEUES] = {{.key = "max_requeues"}, parse_count, AT(max_requeues), "1"},
    [SETTING_STALL_WHEN_BUSY] = {{.key = "stall_when_busy"}, parse_switch, AT(stall_when_busy), "off"},
    [SETTING_KEEP_LIMIT] = {{.key = "keep_limit"}, parse_size, AT(keep_limit_bytes), "1G"},
    [SETTING_FLOOD_LIMIT] = {{.key = "flood_limit"}, parse_size, AT(flood_limit_bytes), "4G"},
};

static const char *const strict_values[SETTING_COUNT] = {
    [SETTING_EXCLUSIVE] = "require",
    [SETTING_BIND] = "cores",
    [SETTING_SLOW_NODE] = "requeue",
};

const struct setting_info *setting_info(enum setting setting)
{
    return &definitions[setting].info;
}

int setting_find(const char *key)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        if (text_equal(definitions[i].info.key, key))
            return i;
    return -ENOENT;
}

void settings_init(struct settings *settings)
{
    memset(settings, 0, sizeof(*settings));
    for (int i = 0; i < SETTING_COUNT; i++)
        if (definitions[i].initial)
            settings_apply(settings, i, definitions[i].initial, ORIGIN_DEFAULT, NULL);
}

int settings_apply(struct settings *settings, enum setting setting, const char *text, enum origin origin,
                   struct error *error)
{
    const struct definition *definition = &definitions[setting];
    struct settings scratch = {0};
    char *value = (char *)&scratch + definition->offset;
    int r = definition->parse(text ? text : "", value, error);

    if (r < 0)
        return r;
    memcpy((char *)settings + definition->offset, value, definition->size);
    settings->origin[setting] = origin;
    return 0;
}

bool settings_agree(const struct settings *settings, enum setting setting, const char *text)
{
    size_t offset = definitions[setting].offset;
    struct settings other = {0};

    return settings_apply(&other, setting, text, ORIGIN_USER, NULL) == 0 &&
           memcmp((const char *)settings + offset, (char *)&other + offset, definitions[setting].size) == 0;
}

int options_set(struct options *options, enum setting setting, const char *text, struct error *error)
{
    struct settings scratch;
    int r = settings_apply(&scratch, setting, text, ORIGIN_USER, error);

    if (r < 0)
        return r;
    char *copy = strdup(text ? text : "");

    if (!copy)
        return fail_memory(error);
    free(options->value[setting]);
    options->value[setting] = copy;
    return 0;
}

int setting_check_as_user(enum setting setting, const char *text, struct error *error)
{
    struct pattern *pattern = NULL;
    struct stop_after stop = {0};
    int r = 0;

    /* With a mistyped counter, a trial would run to its end. */
    if (setting == SETTING_STOP_AFTER && parse_stop_after(text, &stop, NULL) == 0 && stop.counter[0])
        r = counters_check_name(stop.counter, error);
    if (setting == SETTING_APP)
        r = app_profile_check_name(text, error);
    if (setting == SETTING_PROGRESS)
        r = pattern_compile(text, false, &pattern, error);
    pattern_free(pattern);
    return r;
}

const char *options_value(const struct options *options, enum setting setting)
{
    if (!options->value[setting] && is_strict(options->value[SETTING_ENABLED]))
        return strict_values[setting];
    return options->value[setting];
}

bool options_any(const struct options *options)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        if (options->value[i])
            return true;
    return false;
}

void options_free(struct options *options)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        free(options->value[i]);
    *options = (struct options){0};
}

json_t *options_encode(const struct options *options)
{
    json_t *object = json_object();

    for (int i = 0; i < SETTING_COUNT; i++)
        if (options->value[i])
            json_object_set_new(object, definitions[i].info.key, json_from_bytes(options->value[i]));
    return object;
}

void options_decode(struct options *options, const json_t *object)
{
    for (int i = 0; i < SETTING_COUNT; i++) {
        AUTO_FREE char *text = json_to_bytes(json_object_get(object, definitions[i].info.key));

        if (text && (definitions[i].info.users & FOR_SLURM))
            options_set(options, i, text, NULL);
    }
}
