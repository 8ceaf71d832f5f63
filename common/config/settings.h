/* What can be set for a job. One table serves sbatch's options, the command's options and the policy's keys.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/pattern.h"
#include "common/config/app_profile_path.h"
#include "common/linux/isa.h"

enum { WORKLOAD_SIZE = 81, WATCH_SIZE = 1024, IMAGE_SIZE = 1024 };

enum setting {
    SETTING_ENABLED,
    SETTING_EXCLUSIVE,
    SETTING_BIND,
    SETTING_REQUIRE,
    SETTING_CALIBRATE,
    SETTING_SLOW_NODE,
    SETTING_IMAGE,
    SETTING_STARTUP,
    SETTING_IMAGE_CACHE,
    SETTING_WORKLOAD,
    SETTING_BUILD,
    SETTING_STOP_AFTER,
    SETTING_EXPECT,
    SETTING_STALL,
    SETTING_WATCH,
    SETTING_APP,
    SETTING_PROGRESS,
    SETTING_ACTION,
    SETTING_CHECKPOINT,
    SETTING_PLACE,
    SETTING_PROFILE,
    SETTING_POLL,
    SETTING_MIN_LIMIT,
    SETTING_DEADLOCK_LIMIT,
    SETTING_GRACE,
    SETTING_MAX_REQUEUES,
    SETTING_STALL_WHEN_BUSY,
    SETTING_ADMIN_COMMENT,
    SETTING_KEEP_LIMIT,
    SETTING_FLOOD_LIMIT,
    SETTING_COUNT
};

/* Which commands take a setting as an option. The policy takes them all. */
enum { FOR_SLURM = 1, FOR_RUN = 2, FOR_REPLAY = 4 };

struct setting_info {
    const char *key;      /* in the policy: min_limit */
    const char *option;   /* for the command: min-limit */
    const char *spank;    /* for sbatch: prebench-stall */
    const char *argument; /* for help: TIME */
    const char *help;
    unsigned users;
    /* Returns NULL, or what was expected in place of `text`. */
    const char *(*parse)(const char *text, void *value);
    size_t offset, size; /* in struct settings */
    const char *initial;
    const char *const *words; /* for an enum, in place of `parse`: its names in order */
    const char *forms;        /* and the same for a message */
};

/* Parsers that the policy's other keys use too. On failure the value stays. */
const char *parse_switch(const char *text, void *value);
const char *parse_wait(const char *text, void *value);
bool read_time_within(const char *text, double min_s, double max_s, void *value);

enum origin { ORIGIN_DEFAULT, ORIGIN_POLICY, ORIGIN_USER };

/* What was done about a finding. A job can ask for flag, requeue, cancel or signal. */
enum action { ACTION_NONE, ACTION_FLAG, ACTION_REQUEUE, ACTION_HOLD, ACTION_CANCEL, ACTION_SIGNAL };
extern const char *const action_names[];

struct response {
    enum action action;
    int signal;
    const char *signal_name;
};

/* Zeros if the job has none. */
struct checkpoint {
    int signal;
    const char *signal_name;
    double wait_s; /* for the job to save its state and exit */
};

enum aim { AIM_NONE, AIM_FASTEST, AIM_CHEAPEST, AIM_SOONEST };
extern const char *const aim_names[];

enum exclusive { EXCLUSIVE_OFF, EXCLUSIVE_WARN, EXCLUSIVE_REQUIRE };
enum calibrate { CALIBRATE_OFF, CALIBRATE_ON, CALIBRATE_FRESH };
enum slow_node { SLOW_NODE_WARN, SLOW_NODE_REQUEUE };
enum profiling { PROFILING_OFF, PROFILING_INCIDENT, PROFILING_ALWAYS };
enum bind { BIND_OFF, BIND_CHECK, BIND_CORES };
extern const char *const bind_names[];

enum { BUILD_SIZE = 80 };

struct stop_after {
    char counter[24]; /* empty for whichever the run is counted in */
    int64_t steps;
};

struct settings {
    bool enabled;
    enum exclusive exclusive;
    enum bind bind;
    char require[ISA_LIST_SIZE]; /* CPU features and levels, as from isa_parse_need */
    enum calibrate calibrate;
    enum slow_node slow_node;
    char image[IMAGE_SIZE];
    double startup_s;
    int64_t image_cache_bytes;
    char workload[WORKLOAD_SIZE];
    char build[BUILD_SIZE];
    struct stop_after stop_after;
    double expect_s; /* 0 if not set, like stall_s */
    double stall_s;
    char watch[WATCH_SIZE];
    char app[APP_PROFILE_NAME_SIZE];
    char progress[PATTERN_SIZE];
    struct response response;
    struct checkpoint checkpoint;
    enum aim place;
    enum profiling profiling;
    double poll_s;
    double min_limit_s;
    double deadlock_limit_s; /* use settings_deadlock_limit_s */
    double grace_s;
    int64_t max_requeues;
    bool stall_when_busy;
    bool admin_comment;
    int64_t keep_limit_bytes;
    int64_t flood_limit_bytes;

    enum origin origin[SETTING_COUNT];
    bool locked[SETTING_COUNT];
    bool overruled[SETTING_COUNT]; /* the user asked for another value, but the policy locks this one */
};

/* Values as they were written, NULL where there is none. Owns the strings. */
struct options {
    char *value[SETTING_COUNT];
};

const struct setting_info *setting_info(enum setting setting);
/* The setting with this policy key, or -ENOENT. */
int setting_find(const char *key);

void settings_init(struct settings *settings);
/* Unless it has been set, it is no longer than min_limit. */
double settings_deadlock_limit_s(const struct settings *settings);
/* The time between two looks of a survey. */
double settings_survey_period_s(const struct settings *settings);
/* Whether a notice of this kind only goes into the record, since nobody has set the option that it is about.
 */
bool settings_keep_quiet(const struct settings *settings, const char *kind);
/* On failure nothing changes, and the message names the value and the valid forms but not the setting. */
int settings_apply(struct settings *settings, enum setting setting, const char *text, enum origin origin,
                   struct error *error);
/* Whether `text` means the value that the setting has. */
bool settings_agree(const struct settings *settings, enum setting setting, const char *text);

/* Checks the value as settings_apply does, and keeps a copy. */
int options_set(struct options *options, enum setting setting, const char *text, struct error *error);
/* The value that was written, or else the one that `strict` stands for, or NULL. */
const char *options_value(const struct options *options, enum setting setting);
bool options_any(const struct options *options);
/* Checks what options_set leaves out, since it reads the user's files or runs their pattern. Call it with the
 * user's uid where an option is typed, never as root. The message is like that of settings_apply. */
int setting_check_as_user(enum setting setting, const char *text, struct error *error);
void options_free(struct options *options);
json_t *options_encode(const struct options *options);
/* Takes the valid values of settings that are FOR_SLURM. */
void options_decode(struct options *options, const json_t *object);

int workload_check_name(const char *name, struct error *error);
