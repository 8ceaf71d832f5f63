/* What is known of one run. The same record is a running job's status, its report and a baseline's sample. */
#pragma once

#include "common/config/settings.h"
#include "common/model/calibration.h"
#include "common/model/curve.h"
#include "common/model/gpu_use.h"
#include "common/model/inputs.h"
#include "common/model/notice.h"
#include "common/slurm/job_info.h"

enum { RECORD_VERSION = 1, EVENTS_MAX = 24, NOTES_MAX = 12, KEPT_MAX = 16, NO_STEP = -1, SIZE_TEXT = 320 };

enum { DIAGNOSIS_SIZE = 480, PAGE_PATH_SIZE = 400, FILE_NAME_SIZE = 64, TASK_TEXT = 96 };

enum level { LEVEL_NONE, LEVEL_WARN, LEVEL_ACT };
extern const char *const level_names[];

enum outcome {
    OUTCOME_UNKNOWN,
    OUTCOME_RUNNING,
    OUTCOME_FINISHED,
    OUTCOME_NONCONVERGING,
    OUTCOME_FAILED,
    OUTCOME_UNFINISHED,
    OUTCOME_STOPPED,
};
extern const char *const outcome_names[];

/* Whether a run took up the work of an earlier one. The first release did not record that. */
enum start { START_UNKNOWN, START_AFRESH, START_RESUMED };

/* Something that the user was told. Only `quote` holds text from the job's files, which others must not see.
 */
struct event {
    char kind[24];
    enum level level;
    enum action action;
    double seconds;             /* on the run's clock */
    double time;                /* Unix time */
    double onset_s, onset_step; /* where the trouble began; 0 if that is not known */
    char reason[400];
    char quote[128];
    char file[FILE_NAME_SIZE]; /* where the quote or the sign is; as private as the quote */
    char response[320];        /* what was done, or will be */
    char advice[320];
    char diagnosis[DIAGNOSIS_SIZE]; /* it names the job's functions, so it is not for other users either */
    char report[PAGE_PATH_SIZE];
};
extern const struct field event_fields[];

/* Runs compare only within one configuration. An empty name or a zero is not known, and fits any. */
struct configuration {
    char environment[32];
    char build[80];
    char node_class[192];
    char program[64];     /* of an srun step that is judged by itself */
    char size[SIZE_TEXT]; /* of the problem, as the programs state it */
    char task[TASK_TEXT]; /* the kinds of work that they were given */
    int64_t nodes;
    int64_t cpus;
};
extern const struct field configuration_fields[];

/* How far a run has got. A figure that is not known is NAN. */
struct position {
    char app[APP_PROFILE_NAME_SIZE];
    char phase[32];
    char counter[24]; /* empty before the first step */
    double step;
    double total;
    double pace_s; /* lately, for one step */
};
extern const struct field position_fields[];
void position_init(struct position *position);
/* "md_step 200/5000", or nothing before the first step. */
void position_describe(const struct position *position, char *text, size_t size);

/* How a run stood at its last poll. Times are on the run's clock, and NAN if there is none. */
struct verdict_summary {
    char state[16]; /* ok, suspended, snoozed, or the kind of its worst finding */
    enum level level;
    int64_t baseline_runs;
    bool borrowed; /* from another class of node */
    bool given;    /* the expected time is a setting, and not the baseline's */
    double expected_s;
    double end_s;                /* from its steps and its pace */
    double earliest_s, latest_s; /* the range around that, or else around expected_s */
    double warn_s;
    double act_s;
    double stall_s; /* the limit in force */
    double progress_s;
    double snoozed_until; /* Unix time */
    double refresh_s;     /* the longest that a live status goes without being replaced */
};

struct note {
    char text[400];
};

/* What the latest profile or survey showed. The cause is empty until one has been tried. */
struct diagnosis {
    char cause[16];
    char text[DIAGNOSIS_SIZE];
    char report[PAGE_PATH_SIZE]; /* the page in the store, if it could be written */
    double seconds;              /* on the run's clock */
    double request;              /* the Unix time of the latest request that has been answered, or 0 */
    bool surveyed; /* it is from a survey in which every thread waited, and none has worked since */
    char node[SLURM_NAME_SIZE]; /* the one that held the others up, if there is one */
    int64_t deadlock;           /* a hash of the places of a deadlock, or 0 */
};
extern const struct field diagnosis_fields[];

/* How to ask for the same run again, and whether it was whole. Zeros for an ordinary run. */
struct trial {
    bool cut_short;      /* while it was making progress; its outcome is "stopped", so it feeds no baseline */
    char sweep[24];      /* the id of the sweep that submitted it */
    char options[256];   /* for sbatch, which that sweep gave to all its trials */
    int64_t total_steps; /* of a whole run, if the user said */
};

struct record {
    char id[128]; /* unique for all time */
    char cluster[64];
    char job[32]; /* as users write it: 17, 17_3, 17+1, run-4711 */
    int64_t job_id;
    int64_t step_id; /* NO_STEP unless an srun step is judged by itself */
    int64_t restart;
    bool scrontab; /* Slurm counts each of its recurrences as a restart */
    char job_name[128];
    char user[65];
    char node[65];
    struct booking booking;
    struct trial trial;

    char workload[WORKLOAD_SIZE];
    bool named;           /* by the user; otherwise derived */
    struct inputs inputs; /* of a derived workload */
    struct configuration configuration;
    char image[IMAGE_SIZE]; /* as --prebench-image would name it from any folder, or empty */
    char action[24];
    bool action_locked;           /* by the policy, so only root may snooze the job */
    char features[ISA_LIST_SIZE]; /* of the node's CPU */
    struct calibration calibration;

    enum outcome outcome;
    enum start start;
    double first_step;        /* if only that shows it to have resumed; otherwise 0 */
    bool to_be_continued;     /* it stopped on purpose before its work was done */
    bool illegal_instruction; /* one of its programs died of that */
    int64_t exit_status;      /* as a shell gives it, or -1 */
    double started;           /* Unix times */
    double updated;
    double total_s; /* without suspended time */
    double compute_s;
    double startup_s; /* the part of total_s spent waiting for containers; NAN unless we measured it */
    double load_s;    /* the part of that spent bringing images to the node: above zero for a cold start */
    double suspended_s;
    double longest_gap_s; /* without progress */
    double longest_idle_s;
    int64_t output_bytes;
    struct gpu_use gpus; /* on this node */
    struct position position;
    struct curve curve;
    struct curve inner_curve;
    struct verdict_summary verdict;
    struct diagnosis diagnosis;

    size_t event_count, note_count, kept_count;
    struct event events[EVENTS_MAX];
    struct note notes[NOTES_MAX];
    struct note kept[KEPT_MAX]; /* the copies of this attempt's output */
};

void record_init(struct record *record);
json_t *record_encode(const struct record *record);
/* Only the members that name the run's files in the store. */
json_t *record_encode_name(const struct record *record);
int record_decode(struct record *record, const json_t *object, struct error *error);

/* Its time without container start-up, which is what baselines and limits go by. */
double record_work_s(const struct record *record);

/* A full list keeps its first events and its latest. */
void record_add_event(struct record *record, const struct event *event);
/* Returns false if the record has this note already, or no room. */
bool record_add_note(struct record *record, const char *text);
/* The notice's kind is empty unless the run's node was found to be slow. */
struct notice record_slow_node(const struct record *record);
/* Makes the warning for a notice. Returns false if the run has had one of that kind. */
bool record_event_for(const struct record *record, const struct notice *notice, struct event *event);
/* A run that has had our signal may have saved its state and left early, so only other finished runs are
 * good. */
bool record_is_good(const struct record *record);
/* It resumed earlier work or was to be continued, so its time is not that of the whole work. */
bool record_is_partial(const struct record *record);
/* It is good, or went well until it stopped to be continued. */
bool record_gives_pace(const struct record *record);
/* The latest action that can have ended the run, or NULL. */
const struct event *record_stopped_by(const struct record *record);

/* Names the workload as the user did, or else after its workflow's rule or the job, and what it runs. */
void record_set_workload(struct record *record, const char *given, const char *rule, const char *fingerprint);
/* Whether it repeats an attempt that was cut off. */
bool record_is_rerun(const struct record *record);
void record_set_action(struct record *record, const struct settings *settings);
int shell_status(int wait_status);
/* From a status as wait gives it. */
void record_set_exit(struct record *record, int status);

/* A running job has stated only the start of its size and task so far. */
bool configuration_fits(const struct configuration *stored, const struct configuration *current);
enum { CONFIGURATION_TEXT = 1000 };
void configuration_describe(const struct configuration *configuration, char *text, size_t size);

/* An archive's base name, or a reference, without its registry if it would not fit. */
void image_short_name(const char *image, char *name, size_t size);
