/* The daemon's driver of one watched run: it gives the state machine its inputs, and carries out its effects.
 */
#pragma once

#include "common/ipc/message.h"
#include "common/ipc/target.h"
#include "watchdogd/daemon/job_survey.h"
#include "watchdogd/daemon/manager.h"
#include "watchdogd/daemon/profile_capture.h"
#include "watchdogd/job/machine.h"

struct job {
    LIST_ENTRY(job) link;
    struct manager *manager;
    char file[64]; /* in the state folder */

    /* Saved. */
    struct job_model model;
    struct identity identity;
    struct options options;
    json_t *exclusions; /* the nodes that its rerun must avoid, as a string, or NULL */
    json_t *files;      /* what the follower follows: the user's paths, to be handed only to helpers */

    struct timer tick;
    struct timer saving; /* set while a save is put off */
    int task_socket;     /* a task_init that waits for a reply, or -1 */
    int end_socket;      /* a batch step that has ended, and waits until the job has been stopped; or -1 */
    struct profile_capture capture;
    struct job_survey survey;
    struct sync_batch *sync_batch; /* that has its sync, or NULL */
    size_t sync_index;

    struct child *follower;
    sd_event_source *follower_source;
    int follower_socket;
    struct target target;           /* as the follower last heard of it */
    struct observation observation; /* as the follower last told it */
    json_t *lines;                  /* for the job's output */
    json_t *lines_sent;             /* with the poll that is under way */

    struct child *posting;
    json_t *notices;        /* for srun's terminal, in order */
    struct comment comment; /* our part, if its attempt is not 0 */

    /* Of the request that is under way. */
    struct child *request;
    struct timer request_timer;
    json_t *node_search;
    char *listed_steps;         /* those that are to get a signal */
    struct error steps_failure; /* why they may not have got it, or empty */
    char separator[SEPARATOR_SIZE];
};

/* From a "start" message, sent by `stepd`. The manager owns the job. */
int job_create(struct manager *manager, const json_t *message, const struct process_id *stepd,
               struct error *error);
/* Takes over a job from an earlier daemon. */
int job_load(struct manager *manager, const char *file, struct error *error);
/* Logs a failure. */
int job_save(struct job *job);
/* A job's start and its claim come within milliseconds, and so do a short job's end and its filing. So such
 * a job is saved once, and not three times. Only a crash of the daemon can lose what has waited. */
void job_save_soon(struct job *job);
/* Forgets the job in memory. */
void job_free(struct job *job);

/* The run that has not ended and has this step of its own, or NULL. */
struct job *job_find(const struct manager *manager, int64_t job_id, int64_t step_id);
/* By the policy in force. `info` says where the job runs, if it has a target. */
void job_resolve_settings(const struct job *job, const struct slurm_job_info *info,
                          struct settings *settings);

/* driver.c: adds the time and how things stand, and carries out the effects. It never frees the job, and must
 * not be called while an effect is being carried out. */
void job_feed(struct job *job, struct job_input input);
#define JOB_FEED(job, ...) job_feed(job, (struct job_input){.type = __VA_ARGS__})
/* A child_done that answers the request with the child's result. */
void job_answer(void *job, struct child_result *result);
/* Answers the request with success, from the loop. */
void job_answer_after(struct job *job, double seconds);
void job_schedule_tick(struct job *job);
