/* All that is known of one watched run: an attempt of a batch job, an srun step that is judged by itself, or
 * the command of `prebench run`. Only job_step changes it. */
#pragma once

#include "common/model/step.h"
#include "common/model/sync.h"
#include "common/slurm/job_info.h"
#include "watchdogd/job/finding_state.h"

/* In order. doc/architecture.md has the diagram. */
enum phase {
    PHASE_IDENTIFYING,
    PHASE_WATCHING,

    /* A stop is being checked. It can still be called off. */
    PHASE_SAMPLING,
    PHASE_READING_REQUESTS,
    PHASE_READING_GATE,
    PHASE_FINDING_NODES,
    PHASE_CONFIRMING,
    PHASE_DECIDING,
    PHASE_SAVING_INTENT,
    PHASE_RECHECKING,

    /* Its time limit is near, and it has asked for a checkpoint signal. */
    PHASE_CHECKING_LIMIT,

    /* The job may have got its checkpoint signal, so the stop is no longer called off. */
    PHASE_AWAITING_CHECKPOINT,
    PHASE_SENDING_CHECKPOINT,
    PHASE_CHECKING_CHECKPOINT,

    /* Slurm may have got the command. */
    PHASE_VERIFYING,
    PHASE_ACTING,

    /* The job has been requeued and is held. */
    PHASE_DRAINING,
    PHASE_CHECKING_RERUN,
    PHASE_SAVING_OUTPUT,

    PHASE_CONCLUDING,
    PHASE_STORING_PROFILE,
    PHASE_FILING,
    PHASE_CHECKING_HOLD,
    PHASE_EXCLUDING,
    PHASE_RELEASING,
    PHASE_CLOSING,
    PHASE_DONE,
    PHASE_COUNT
};

/* From this phase on, the job may have been harmed, so a new daemon must know how far this one has come. */
#define PHASE_COMMITTED PHASE_AWAITING_CHECKPOINT

/* The phases that share a name in the state file are all taken up again at the first of them. */
extern const char *const saved_phases[];

enum place { IN_BATCH_JOB, IN_STEP, OUTSIDE_SLURM };

/* Why a run is being stopped. */
enum stop_cause { CAUSE_FINDING, CAUSE_NODE, CAUSE_TRIAL, CAUSE_TIME_LIMIT };

/* Which of its nodes are being surveyed. */
enum reach { REACH_NONE, REACH_HERE, REACH_ALL };

/* Times are on the work clock, unless a comment says otherwise. */
struct suspicion {
    enum reach reach;
    double since_s;      /* of this reach, on the steady clock */
    struct activity own; /* as the follower last told it */
    double observed_s;   /* and when */
    bool surveyed;       /* `survey` is of the present suspicion */
    struct survey survey;
    double worked_s;       /* when a survey last saw work, or 0 */
    double rest_s, next_s; /* between surveys that find work; and when that is over, on the steady clock */
    double silence_s;      /* how long the latest has lasted */
    double step_after_s;   /* the silence that the next step on the other nodes needs */
};

/* Times are on the steady clock, unless a comment says otherwise. */
struct job_model { /* NOLINT(clang-analyzer-optin.performance.Padding): ordered by meaning */
    /* A new daemon gets these from the state folder. */
    enum phase phase;
    struct step_start start;
    bool claimed;
    struct claim claim;
    struct slurm_job_info info;
    struct baseline baseline;
    size_t root_count;
    struct process_id roots[ROOTS_MAX]; /* the slurmstepd processes of its steps, its own first */
    bool roots_lost;                    /* more steps have run at once than `roots` holds */
    int64_t steps;                      /* that run under its own, or -1 if that is not known */
    bool ended;
    bool step_failed;
    bool paused;
    double clock_s; /* when the record's times were last brought up to date */
    double began_s; /* at record.started */
    double snooze_end_s;
    double time_limit_s; /* on the run's clock; 0 or NAN if it has none */
    double limit_at_s;   /* when that limit is reached, by the controller's last answer; 0 or NAN likewise */
    double checkpoint_s; /* when it was sent its checkpoint signal, or 0 */
    int64_t restarts;    /* of this job that we have caused */
    enum stop_cause cause;
    enum kind kind;      /* of the finding, if that is the cause */
    struct event intent; /* what the user hears once the action has been taken */
    int64_t signal;
    bool announced;     /* the job's comment may say that an action is under way */
    int64_t tries;      /* commands that may have reached Slurm */
    bool held_by_other; /* somebody else has held the job */
    bool stopped;       /* it has been cancelled or requeued */
    bool release;       /* the hold is ours to lift */
    bool excludes;      /* the driver has a list of nodes that the rerun must avoid */
    bool unfiled;       /* neither the store nor the spool has taken its record yet */
    struct record record;
    struct finding_states findings;

    /* A new daemon finds these out again. */
    enum place place;
    bool untimed;      /* a log without times: the clock stands at zero */
    bool may_be_short; /* the controller has not been asked, and is only if it runs on */
    bool outlined;     /* its claim has stood in for the controller's answer */
    bool can_survey;   /* its driver carries EFFECT_SURVEY out */
    struct suspicion suspicion;
    struct settings settings;
    struct observation observation;
    struct step_exit departure; /* a task that left a step that goes on; its job_id is 0 if there is none */
    int64_t earlier_deadlock;   /* of the attempt before, as in its diagnosis */
    bool missing;               /* its own step's process was not found at the last tick */
    struct finding_state trial; /* --prebench-stop-after */
    bool rerun_waits;           /* its first task waits to hear why this is a rerun */
    double move_by_s;           /* until when that task waits to be requeued to other nodes, or 0 */

    /* What the present phase waits for. */
    enum { WAITS_TO_BEGIN, WAITS_FOR_ANSWER, WAITS_FOR_TIMER, WAITS_FOR_NOTHING } waits;
    double retry_s;       /* the last delay after a failure, or 0 */
    double next_stop_s;   /* no stop is checked before this */
    char brake[120];      /* why the brake forbids the stop that is being checked, or empty */
    struct error failure; /* of the last command */
    bool posting;

    bool has_follower;
    double asked_s;     /* since when the follower owes an answer, or NAN */
    bool poll_again;    /* something has changed since it was asked */
    unsigned inherited; /* a bit for each kind of finding that was open before this follower */
    double reread_s;    /* the progress that it found at its first poll, in old output; INFINITY until then */

    bool syncing, sync_again, synced_once, store_failed;
    bool resized;       /* since the baseline was last asked for */
    bool judge_on_sync; /* the verdict waits for the baseline of its new size */
    double next_sync_s, next_status_s;
    uint64_t published; /* a hash of the state in the last status */
};

/* `job` must be all zeros. A run outside Slurm is watched at once; the caller then names it in its record. */
void job_model_init(struct job_model *job, enum place place, const struct settings *settings, double now_s,
                    double unix_s);

json_t *job_model_encode(const struct job_model *job);
/* Into a model from job_model_init. The phase becomes the one from which it is safe to go on. */
int job_model_decode(struct job_model *job, const json_t *object, struct error *error);

struct verdict_input job_verdict_input(const struct job_model *job);
/* How long a helper may take before the storage counts as not answering. */
double job_deadline_s(const struct job_model *job);
/* When it last showed a sign of work that needs no survey, on the work clock; and the silence after which it
 * is surveyed. */
double job_quiet_from_s(const struct job_model *job);
double job_suspect_after_s(const struct job_model *job);
/* Whether it is recorded from its outline alone, if it ends now. */
bool job_is_short(const struct job_model *job);
/* Whether no limit is near, so that one poll for each sync is enough. */
bool job_is_calm(const struct job_model *job);
/* The time to the next tick. */
double job_tick_s(const struct job_model *job, double now_s);
/* Whether the intent is a requeue, with or without a release. */
bool job_intends_requeue(const struct job_model *job);
/* When the checkpoint signal for its time limit is due, on the steady clock; NAN if it gets none. */
double job_checkpoint_due_s(const struct job_model *job);
/* Whether its script may end on a checkpoint signal, while Slurm has yet to get the command. */
bool job_holds_end(const struct job_model *job);
