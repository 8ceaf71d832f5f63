/* A job's life as one pure function: its model and an input go in, and the new model and the effects come
 * out. The daemon, `prebench run`, `prebench replay` and the scorecard carry the effects out. */
#pragma once

#include "common/model/event_text.h"
#include "common/model/node_record.h"
#include "common/slurm/admin_comment.h"
#include "watchdogd/job/model.h"

/* Each comment names the members of struct job_input that the input uses. */
enum input_type {
    INPUT_NONE,
    INPUT_STARTED,       /* root, sent_s, and in Slurm settings_are_sure and the node's name as text */
    INPUT_RESUMED,       /* by a new daemon: settings, gone, rebooted */
    INPUT_CLAIMED,       /* claim, sent_s, calibration, node, features */
    INPUT_CALIBRATED,    /* calibration */
    INPUT_SETTINGS,      /* settings */
    INPUT_STEP_STARTED,  /* root */
    INPUT_STEP_ENDED,    /* root, exit */
    INPUT_TASK_LEFT,     /* exit */
    INPUT_ENDED,         /* exit if its status is known, sent_s */
    INPUT_CLOCK,         /* only the time has changed */
    INPUT_TICK,          /* it is time for a poll: gone */
    INPUT_POLL_WANTED,   /* a poll is wanted at once */
    INPUT_OBSERVED,      /* answers EFFECT_POLL: observation */
    INPUT_SURVEYED,      /* survey, with its times on the steady clock; it comes again and again */
    INPUT_FOLLOWER_LOST, /* and the poll's answer stays owed */
    INPUT_SYNCED,        /* answers EFFECT_SYNC: synced, code, text */
    INPUT_POSTED,        /* every EFFECT_NOTIFY and EFFECT_COMMENT has been carried out, or has failed */
    INPUT_DIAGNOSED,     /* diagnosis */
    INPUT_ANSWER,        /* answers a request: gone, code, text, and what the request's comment names */
};

struct job_input { /* NOLINT(clang-analyzer-optin.performance.Padding): ordered by meaning */
    enum input_type type;
    double now_s; /* on the steady clock */
    double unix_s;

    /* How things stand, with every input. */
    bool switched_off;
    bool at_requeue_limit; /* of its user on this node */
    bool task_waits;       /* the task that sent the claim has not hung up */
    bool diagnosis_is_fresh;
    bool was_suspended; /* since the last input, as far as the driver itself knows */

    int code;         /* zero, or a negative errno */
    const char *text; /* the cause of a failure */
    uint64_t gone;    /* a bit for each of the roots that no longer lives */
    bool rebooted;
    bool settings_are_sure; /* nothing that the controller could say would change them */
    double sent_s;
    struct process_id root;
    const struct step_exit *exit;
    const struct claim *claim;
    const struct calibration *calibration;
    const struct settings *settings;
    const struct observation *observation; /* of the deciding node */
    const struct survey *survey;
    const struct sync_result *synced;
    const struct diagnosis *diagnosis;
    const struct slurm_job_info *info;
    const struct node_description *node;
    const char *features;
    const json_t *kept;
};

enum effect_type {
    EFFECT_LOG,     /* text, priority */
    EFFECT_EVENT,   /* event: tell the alert channels and the log */
    EFFECT_PRINT,   /* text: a line for the job's output; the next poll writes it */
    EFFECT_REPLY,   /* text: for the task that waits; last: it waits for nothing more */
    EFFECT_NOTIFY,  /* text: a line for srun's terminal */
    EFFECT_COMMENT, /* comment: replace our part of the AdminComment */
    EFFECT_POLL,
    EFFECT_STOP_FOLLOWER,
    EFFECT_SURVEY,  /* reach: begin, widen or end the survey */
    EFFECT_SYNC,    /* sync */
    EFFECT_ABANDON, /* the request that is under way; it gets no answer */
    EFFECT_FORGET,

    /* Requests. Only one is under way at a time, and it gets one INPUT_ANSWER. */
    EFFECT_WAIT,       /* seconds */
    EFFECT_QUERY,      /* answer: info, or -ENOENT; the first time also settings, node and features */
    EFFECT_SAMPLE,     /* wait for a profile that the action lacks */
    EFFECT_READ_GATE,  /* read the off switch; it fails if the brake holds */
    EFFECT_FIND_NODES, /* keep the list of nodes that a rerun must avoid */
    EFFECT_FLUSH,      /* wait until the saved model is on the disk */
    EFFECT_REQUEUE_HOLD,
    EFFECT_REQUEUE,
    EFFECT_CANCEL,
    EFFECT_SIGNAL,
    EFFECT_AWAIT_CHECKPOINT, /* seconds: at most */
    EFFECT_SAVE_OUTPUT,      /* answer: kept */
    EFFECT_END_PROFILES,
    EFFECT_FILE,
    EFFECT_EXCLUDE,
    EFFECT_RELEASE, /* answer: -ENOENT if the job has gone, -EPERM if an admin has held it */
};

struct job_effect {
    enum effect_type type;
    union {
        struct {
            char text[EVENT_LINE_SIZE + 16];
            int priority;
            bool last;
        };
        struct event event;
        struct comment comment;
        struct sync_request sync;
        double seconds;
        enum reach reach;
    };
};

/* Enough for a warning of each kind and each notice in one step, with four effects each. */
enum { JOB_EFFECTS_MAX = 4 * (KIND_COUNT + NOTICES_MAX) + 24 };

struct job_effects {
    bool save; /* the model, before any of the effects is carried out */
    size_t path_length;
    enum phase path[PHASE_COUNT]; /* the phases that it has entered */
    size_t count;
    struct job_effect item[JOB_EFFECTS_MAX];
};

/* The driver carries the effects out in their order, and gives no input until it has done so. */
void job_step(struct job_model *job, const struct job_input *input, struct job_effects *effects);

const char *phase_name(enum phase phase);
