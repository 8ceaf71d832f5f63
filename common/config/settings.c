#include "common/config/settings.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <strings.h>

#include "common/base/duration.h"
#include "common/base/fields.h"
#include "common/base/text.h"

const char *const action_names[] = {"none", "flag", "requeue", "hold", "cancel", "signal", NULL};
const char *const aim_names[] = {"off", "fastest", "cheapest", "soonest", NULL};
const char *const bind_names[] = {"off", "check", "cores", NULL};

static int refuse(const char *text, const char *forms, struct error *error)
{
    return forms ? fail(error, -EINVAL, "bad value '%.100s': expected %s", text, forms) : 0;
}

const char *parse_switch(const char *text, void *value)
{
    int index = text_index((const char *[]){"off", "on", "no", "yes", "false", "true", "0", "1", NULL}, text);

    if (index < 0)
        return "on or off";
    *(bool *)value = index % 2 == 1;
    return NULL;
}

static bool is_strict(const char *text)
{
    return text && strcasecmp(text, "strict") == 0;
}

static const char *parse_enabled(const char *text, void *value)
{
    return parse_switch(is_strict(text) ? "on" : text, value) ? "on, off or strict" : NULL;
}

static const char *parse_time(const char *text, void *value)
{
    return duration_parse(text, value) < 0 ? DURATION_FORMS : NULL;
}

static const char *parse_limit(const char *text, void *value)
{
    return duration_parse(text, value) < 0 || *(double *)value <= 0 ? DURATION_FORMS ", above zero" : NULL;
}

bool read_time_within(const char *text, double min_s, double max_s, void *value)
{
    double seconds = 0;

    if (duration_parse(text, &seconds) < 0 || seconds < min_s || seconds > max_s)
        return false;
    *(double *)value = seconds;
    return true;
}

const char *parse_wait(const char *text, void *value)
{
    return read_time_within(text, 0.01, 3600, value) ? NULL : DURATION_FORMS ", from 10ms to 1h";
}

static const char *parse_count(const char *text, void *value)
{
    return text_to_int(text, 0, 100, value) < 0 ? "a whole number from 0 to 100" : NULL;
}

static const char *parse_size(const char *text, void *value)
{
    static const char *const units[] = {"K", "M", "G", "KB", "MB", "GB", "KiB", "MiB", "GiB", NULL};
    size_t digits = strspn(text, "0123456789");
    int unit = text_index(units, text + digits + strspn(text + digits, " "));

    if (digits == 0 || digits > 6 || unit < 0 || strtoll(text, NULL, 10) == 0)
        return "a size such as 512K, 100M or 2G";
    *(int64_t *)value = strtoll(text, NULL, 10) << (10 * (unit % 3 + 1));
    return NULL;
}

static const char *parse_workload(const char *text, void *value)
{
    text_set(value, WORKLOAD_SIZE, text);
    return text[0] && text_equal(value, text) ? NULL : "a name of 1 to 80 printable bytes";
}

int workload_check_name(const char *name, struct error *error)
{
    char clean[WORKLOAD_SIZE];

    return refuse(name, parse_workload(name, clean), error);
}

static const char *parse_build(const char *text, void *value)
{
    text_set(value, BUILD_SIZE, text);
    return text[0] && text_equal(value, text) ? NULL : "a name of 1 to 79 printable bytes";
}

static const char *parse_stop_after(const char *text, void *value)
{
    struct stop_after *stop = value;
    size_t length = strchr(text, ':') ? strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_") : 0;

    text_set_bytes(stop->counter, sizeof(stop->counter), text, length);
    if (length >= sizeof(stop->counter) || (length && text[length++] != ':') ||
        text_to_int(text + length, 1, INT64_MAX, &stop->steps) < 0)
        return "a number of steps, with or without its counter: 500, opt_step:3";
    return NULL;
}

static const char *parse_watch(const char *text, void *value)
{
    if (!text[strspn(text, ", ")] || !text_format(value, WATCH_SIZE, "%s", text))
        return "file names or globs, separated by commas, in at most 1023 bytes";
    return NULL;
}

static const char *parse_image(const char *text, void *value)
{
    text_set(value, IMAGE_SIZE, text);
    if (!text[0] || text[0] == '-' || !text_equal(value, text))
        return "an image's reference or an archive's path, in at most 1023 bytes";
    return NULL;
}

static const char *parse_app(const char *text, void *value)
{
    if (!text[0] || text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_-")] ||
        !text_format(value, APP_PROFILE_NAME_SIZE, "%s", text))
        return "auto, generic or a profile's name, in lower case";
    return NULL;
}

static const char *parse_progress(const char *text, void *value)
{
    if (!text[0] || !text_format(value, PATTERN_SIZE, "%s", text))
        return "a regular expression of at most 511 bytes";
    return NULL;
}

#define SIGNAL_FORMS "HUP, INT, QUIT, ABRT, KILL, ALRM, TERM, USR1, USR2, URG, CONT, XCPU"

/* Only those that scancel knows by name and a job can sensibly be sent. Returns 0 for any other. */
static int read_signal(const char *text, const char **name)
{
    static const char *const names[] = {"HUP",  "INT",  "QUIT", "ABRT", "KILL", "ALRM", "TERM",
                                        "USR1", "USR2", "URG",  "CONT", "XCPU", NULL};
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGKILL, SIGALRM,
                                  SIGTERM, SIGUSR1, SIGUSR2, SIGURG,  SIGCONT, SIGXCPU};
    int index = text_index(names, text + (strncasecmp(text, "SIG", 3) == 0 ? 3 : 0));

    *name = index < 0 ? NULL : names[index];
    return index < 0 ? 0 : numbers[index];
}

static const char *parse_action(const char *text, void *value)
{
    struct response *response = value;
    int action = text_index(action_names, text);

    if (action == ACTION_FLAG || action == ACTION_REQUEUE || action == ACTION_CANCEL) {
        response->action = action;
        return NULL;
    }
    if (strncasecmp(text, "signal:", 7) == 0 &&
        (response->signal = read_signal(text + 7, &response->signal_name))) {
        response->action = ACTION_SIGNAL;
        return NULL;
    }
    return "flag, requeue, cancel or signal:NAME, with NAME one of " SIGNAL_FORMS;
}

/* The default time is that of Slurm's --signal. */
static const char *parse_checkpoint(const char *text, void *value)
{
    struct checkpoint *checkpoint = value;
    const char *at = strchrnul(text, '@');
    char name[16];

    if (strcasecmp(text, "off") == 0)
        return NULL;
    text_set_bytes(name, sizeof(name), text, (size_t)(at - text));
    checkpoint->signal = read_signal(name, &checkpoint->signal_name);
    checkpoint->wait_s = 60;
    if (!checkpoint->signal || checkpoint->signal == SIGKILL || checkpoint->signal == SIGCONT)
        return "SIGNAL or SIGNAL@TIME, such as USR1@5m, with SIGNAL one of HUP, INT, QUIT, ABRT, ALRM, TERM, "
               "USR1, USR2, URG, XCPU";
    return !*at || read_time_within(at + 1, 1, 3600, &checkpoint->wait_s) ? NULL
                                                                          : "after the @, " DURATION_FORMS
                                                                            ", from 1s to 1h";
}

#define AT(member) .offset = offsetof(struct settings, member), sizeof(MEMBER_(struct settings, member))
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define JOB_OPTION(name) name, name, "prebench-" name
#define FOR_ALL (FOR_SLURM | FOR_RUN | FOR_REPLAY)

#define POLICY_KEY(name, form) name, .argument = form

/* doc/options.md and the man page are made from this table. */
static const struct setting_info definitions[SETTING_COUNT] = {
    [SETTING_ENABLED] = {"enabled", NULL, "prebench", "on|off|strict",
                         "watch this job for runaways; strict also sets exclusive=require, bind=cores and "
                         "slow-node=requeue",
                         FOR_SLURM, parse_enabled, AT(enabled), "off"},
    [SETTING_EXCLUSIVE] = {JOB_OPTION("exclusive"), "MODE",
                           "if the node is shared: warn, require (ask for whole nodes) or off", FOR_SLURM,
                           AT(exclusive), "warn", WORDS("off", "warn", "require"), "warn, require or off"},
    [SETTING_BIND] =
        {JOB_OPTION("bind"), "MODE",
         "how tasks get their cores: check (warn if CPUs share a core), cores (one for each CPU) or off",
         FOR_SLURM | FOR_RUN, AT(bind), "check", bind_names, "check, cores or off"},
    [SETTING_REQUIRE] = {JOB_OPTION("require"), "FEATURES",
                         "CPU features or a level that the program needs, such as avx2,fma or x86-64-v3",
                         FOR_SLURM | FOR_RUN, AT(require)},
    [SETTING_CALIBRATE] = {JOB_OPTION("calibrate"), "MODE",
                           "measure the node first: on (a recent result is used again), fresh or off",
                           FOR_SLURM | FOR_RUN, AT(calibrate), "on", WORDS("off", "on", "fresh"),
                           "on, fresh or off"},
    [SETTING_SLOW_NODE] = {"slow_node", "slow-node", "prebench-slow-node", "MODE",
                           "if the node is slow: warn, or requeue the job to another node", FOR_SLURM,
                           AT(slow_node), "warn", WORDS("warn", "requeue"), "warn or requeue"},
    [SETTING_IMAGE] = {JOB_OPTION("image"), "IMAGE",
                       "a Podman reference or archive, loaded once for each node; run $PREBENCH_IMAGE",
                       FOR_SLURM, parse_image, AT(image)},
    [SETTING_STARTUP] = {JOB_OPTION("startup"), "TIME", "longest time for a container to load and start",
                         FOR_SLURM | FOR_RUN, parse_limit, AT(startup_s), "30m"},
    [SETTING_IMAGE_CACHE] = {POLICY_KEY("image_cache", "SIZE"),
                             "total size of the images that are kept for each user on a node",
                             .parse = parse_size, AT(image_cache_bytes), "50G"},
    [SETTING_WORKLOAD] = {JOB_OPTION("workload"), "NAME",
                          "a name for this work; runs with the same name are compared", FOR_ALL,
                          parse_workload, AT(workload)},
    [SETTING_BUILD] = {JOB_OPTION("build"), "NAME",
                       "a name for the program's build; the job gets it as $PREBENCH_BUILD",
                       FOR_SLURM | FOR_RUN, parse_build, AT(build)},
    [SETTING_STOP_AFTER] = {"stop_after", "stop-after", "prebench-stop-after", "STEPS",
                            "end a trial run after this many steps, such as 500 or opt_step:3",
                            FOR_SLURM | FOR_RUN, parse_stop_after, AT(stop_after)},
    [SETTING_EXPECT] = {JOB_OPTION("expect"), "TIME",
                        "expected run time; the warning comes at 1.5 times this, and `act` at 2 times",
                        FOR_ALL, parse_limit, AT(expect_s)},
    [SETTING_STALL] = {JOB_OPTION("stall"), "TIME", "longest time without progress", FOR_ALL, parse_limit,
                       AT(stall_s)},
    [SETTING_WATCH] = {JOB_OPTION("watch"), "FILES", "more files or globs to follow, separated by commas",
                       FOR_SLURM | FOR_RUN, parse_watch, AT(watch)},
    [SETTING_APP] = {JOB_OPTION("app"), "NAME", "how to read the output: auto, generic or a profile's name",
                     FOR_ALL, parse_app, AT(app), "auto"},
    [SETTING_PROGRESS] = {JOB_OPTION("progress"), "REGEX",
                          "a pattern for your progress lines; group 1 is the counter, and group 2 its total",
                          FOR_ALL, parse_progress, AT(progress)},
    [SETTING_ACTION] = {JOB_OPTION("action"), "ACTION",
                        "what is done to a runaway: flag (stops nothing), requeue, cancel or signal:NAME",
                        FOR_ALL, parse_action, AT(response), "flag"},
    [SETTING_CHECKPOINT] =
        {JOB_OPTION("checkpoint"), "SIGNAL[@TIME]",
         "before a requeue, a cancel or the time limit, send this signal, and give the job "
         "TIME (or 60s) to save and exit",
         FOR_SLURM | FOR_RUN, parse_checkpoint, AT(checkpoint), "off"},
    [SETTING_PLACE] =
        {JOB_OPTION("place"), "AIM",
         "fill in open sbatch options from the workload's runs: fastest, cheapest, soonest or off", FOR_SLURM,
         AT(place), "off", aim_names, "fastest, cheapest, soonest or off"},
    [SETTING_PROFILE] = {JOB_OPTION("profile"), "WHEN",
                         "when the job's stacks are sampled: incident, always or off", FOR_SLURM,
                         AT(profiling), "incident", WORDS("off", "incident", "always"),
                         "incident, always or off"},
    [SETTING_POLL] = {"poll", "poll", NULL, "TIME", "time between polls of the job", FOR_RUN, parse_wait,
                      AT(poll_s), "10s"},
    [SETTING_MIN_LIMIT] = {"min_limit", "min-limit", NULL, "TIME", "no learned limit is shorter than this",
                           FOR_RUN | FOR_REPLAY, parse_time, AT(min_limit_s), "10m"},
    [SETTING_DEADLOCK_LIMIT] = {"deadlock_limit", "deadlock-limit", NULL, "TIME",
                                "how long a deadlock must be seen before it reaches `act`", FOR_RUN,
                                parse_limit, AT(deadlock_limit_s), "2m"},
    [SETTING_GRACE] = {"grace", "grace", NULL, "TIME", "time from reaching `act` to the action", FOR_RUN,
                       parse_time, AT(grace_s), "5m"},
    [SETTING_MAX_REQUEUES] = {POLICY_KEY("max_requeues", "N"),
                              "how often one job may start again after prebench has stopped it",
                              .parse = parse_count, AT(max_requeues), "1"},
    [SETTING_STALL_WHEN_BUSY] = {POLICY_KEY("stall_when_busy", "on|off"),
                                 "whether the policy's `stall` may stop a job that is computing",
                                 .parse = parse_switch, AT(stall_when_busy), "off"},
    [SETTING_ADMIN_COMMENT] = {POLICY_KEY("admin_comment", "on|off"),
                               "whether prebench writes its findings in the job's AdminComment",
                               .parse = parse_switch, AT(admin_comment), "on"},
    [SETTING_KEEP_LIMIT] = {POLICY_KEY("keep_limit", "SIZE"),
                            "of a larger output file, a requeue keeps only the start and the end",
                            .parse = parse_size, AT(keep_limit_bytes), "1G"},
    [SETTING_FLOOD_LIMIT] = {POLICY_KEY("flood_limit", "SIZE"), "more output than this gives a warning",
                             .parse = parse_size, AT(flood_limit_bytes), "4G"},
};

static const char *const strict_values[SETTING_COUNT] = {
    [SETTING_EXCLUSIVE] = "require",
    [SETTING_BIND] = "cores",
    [SETTING_SLOW_NODE] = "requeue",
};

const struct setting_info *setting_info(enum setting setting)
{
    return &definitions[setting];
}

int setting_find(const char *key)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        if (text_equal(definitions[i].key, key))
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

double settings_deadlock_limit_s(const struct settings *settings)
{
    bool given = settings->origin[SETTING_DEADLOCK_LIMIT] != ORIGIN_DEFAULT;

    return fmax(fmin(settings->deadlock_limit_s, given ? INFINITY : settings->min_limit_s),
                2 * fmin(settings->poll_s, 1));
}

double settings_survey_period_s(const struct settings *settings)
{
    return fmin(settings->poll_s, fmax(1, settings_deadlock_limit_s(settings) / 24));
}

bool settings_keep_quiet(const struct settings *settings, const char *kind)
{
    const enum origin *origin = settings->origin;

    if (text_equal(kind, "slow_node"))
        return origin[SETTING_CALIBRATE] == ORIGIN_DEFAULT && origin[SETTING_SLOW_NODE] == ORIGIN_DEFAULT;
    return text_equal(kind, "shared_node") && origin[SETTING_EXCLUSIVE] == ORIGIN_DEFAULT;
}

static int parse(const struct setting_info *definition, const char *text, void *value, struct error *error)
{
    /* Only its parser can name the feature that is wrong. */
    if (definition == &definitions[SETTING_REQUIRE])
        return isa_parse_need(text, value, error);
    if (!definition->words)
        return refuse(text, definition->parse(text, value), error);
    *(int *)value = text_index(definition->words, text);
    return *(int *)value < 0 ? refuse(text, definition->forms, error) : 0;
}

int settings_apply(struct settings *settings, enum setting setting, const char *text, enum origin origin,
                   struct error *error)
{
    const struct setting_info *definition = &definitions[setting];
    struct settings scratch = {0};
    char *value = (char *)&scratch + definition->offset;
    int r = parse(definition, text ? text : "", value, error);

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
    if (setting == SETTING_STOP_AFTER && !parse_stop_after(text, &stop) && stop.counter[0])
        r = app_profile_check_counter(stop.counter, error);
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
            json_object_set_new(object, definitions[i].key, json_from_bytes(options->value[i]));
    return object;
}

void options_decode(struct options *options, const json_t *object)
{
    for (int i = 0; i < SETTING_COUNT; i++) {
        AUTO_FREE char *text = json_to_bytes(json_object_get(object, definitions[i].key));

        if (text && (definitions[i].users & FOR_SLURM))
            options_set(options, i, text, NULL);
    }
}
