/* One watched run: an attempt of a batch job, or an srun step that is judged by itself. */
#pragma once

#include "common/ipc/message.h"
#include "common/ipc/target.h"
#include "common/linux/process.h"
#include "common/slurm/job_info.h"
#include "watchdogd/daemon/manager.h"
#include "watchdogd/daemon/profile_capture.h"
#include "watchdogd/job/finding_state.h"

/* In order. From PHASE_ACTING on, the phase is on disk before its step is taken, and a new daemon goes on
 * there. */
enum phase {
    PHASE_ASKING, /* the controller, who this is */
    PHASE_WATCHING,
    PHASE_CONFIRMING, /* that the action is still wanted, and announcing it */
    PHASE_ACTING,
    PHASE_DRAINING, /* held: waiting for its processes to go */
    PHASE_KEEPING,
    PHASE_FILING,
    PHASE_RELEASING,
};

/* What a new daemon needs in order to take over. */
struct job_state {
    enum phase phase;
    char boot_id[40];
    struct step_start start;
    bool claimed;
    struct claim claim;
    struct slurm_job_info info;
    struct baseline baseline;
    /* Its steps' slurmstepd processes, its own first. */
    size_t root_count;
    struct process_id roots[ROOTS_MAX];
    bool roots_lost; /* there were more */
    bool ended;
    bool step_failed;
    bool paused;
    double clock_s;      /* the steady clock when the record's times were last brought up to date */
    double began_s;      /* the steady clock at record.started */
    double snooze_end_s; /* on the steady clock */
    int64_t requeues;
    enum kind kind; /* what is being acted on */
    struct event intent;
    int64_t tries;
    bool release; /* the hold is ours to lift */
};

struct job {
    LIST_ENTRY(job) link;
    struct manager *manager;
    char file[64]; /* in the state folder */

    /* Saved. */
    struct job_state state;
    struct identity identity;
    struct options options;
    struct record record;
    struct finding_states incidents;
    json_t *exclusions; /* the nodes that its rerun must avoid, as a string, or NULL */
    json_t *files;      /* what the follower follows: the user's paths, to be handed only to helpers */

    struct settings settings;
    struct observation observation;
    struct step_exit departure; /* a task that left a step that goes on; its job_id is 0 if there is none */
    struct timer tick;
    unsigned ticks;

    struct child *follower;
    sd_event_source *follower_source;
    int follower_socket;
    struct target target; /* as the follower last heard of it */
    unsigned inherited;   /* a bit for each kind of incident that was open before this follower */
    double reread_s; /* the progress that it found at its first look, in old output; INFINITY until then */
    double asked_s;  /* since when the follower owes an answer, or 0 */
    bool look_again; /* something has changed since it was asked */
    json_t *say;     /* lines for the job's output */

    struct child *syncing;
    bool sync_again;
    bool synced_once;
    bool resized; /* since the baseline was last asked for */
    bool store_failed;
    bool cancelling; /* a trial that has shown its pace */
    bool unfiled;    /* neither the store nor the spool has taken its record yet */
    double next_sync_s;
    double next_status_s;
    uint64_t published; /* a hash of the state in the last status */
    int rerun_socket;   /* a task_init that waits to hear why it is a rerun, or -1 */

    int leaving_socket;       /* a task_init that waits to be requeued to another node, or -1 */
    json_t *relocation_query; /* what is known so far of where it could go */

    struct profile_capture capture;

    struct child *posting;
    json_t *posts; /* scontrol commands that tell the user, in order */

    struct child *command; /* of the current phase */
    struct timer retry;
    double retry_s;
    char separator[SEPARATOR_SIZE];
    const char *brake;    /* why the action that was last asked about must not be taken, or NULL */
    struct error failure; /* of the last command */
    /* What the current phase does once the follower, the store and the posts have all caught up. */
    void (*when_quiet)(struct job *job);
};

/* From a "start" message, sent by `stepd`. The manager owns the job. */
int job_create(struct manager *manager, const json_t *message, const struct process_id *stepd,
               struct job **job, struct error *error);
int job_load(struct manager *manager, const char *file, struct job **job, struct error *error);
/* Logs a failure. */
int job_save(struct job *job, bool durable);
/* Forgets the job in memory; job_remove also on disk. */
void job_free(struct job *job);
void job_remove(struct job *job);

/* The run that has not ended and has this step of its own, or NULL. */
struct job *job_find(const struct manager *manager, int64_t job_id, int64_t step_id);

/* Asks the controller about the job, as job->command. */
void job_ask_controller(struct job *job, child_done *done);
/* Reads the answer as job_info_parse does. Another job that has taken its id also gives -ENOENT. */
int job_read_facts(struct job *job, struct child_result *result, struct slurm_job_info *info);

bool job_is_batch(const struct job *job);
void job_resolve_settings(struct job *job);
/* Brings the record's times up to date. */
void job_advance_clock(struct job *job);
struct verdict_input job_verdict_input(const struct job *job);
/* How far the wall clock has been set forward since the job began. */
double job_clock_step_s(const struct job *job);
bool job_is_snoozed(const struct job *job);
/* How long a helper may take before the storage counts as not answering. */
double job_deadline_s(const struct job *job);

/* Calls `again` after a delay that doubles with each failure. Returns true for the first failure in a row. */
bool job_retry(struct job *job, void (*again)(void *job));

/* Runs `next` once nothing is under way. job_proceed checks for that; either may free the job. */
void job_when_quiet(struct job *job, void (*next)(struct job *job));
void job_proceed(struct job *job);
