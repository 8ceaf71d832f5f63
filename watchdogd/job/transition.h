/* What the parts of the state machine share. Nothing outside this folder includes it. */
#pragma once

#include <syslog.h>

#include "watchdogd/job/machine.h"

/* One call of job_step. */
struct transition {
    struct job_model *job;
    const struct job_input *in;
    struct job_effects *out;
};

/* A phase begins with one request, and its answer leads to the next phase. */
struct phase_rule { /* NOLINT(clang-analyzer-optin.performance.Padding): ordered by meaning */
    const char *name;
    enum effect_type request;
    void (*answer)(const struct transition *t);
    bool settles; /* it begins only once the follower, the store and the posts have caught up */
    void (*begin)(const struct transition *t); /* where the request is not always the same */
};
/* Each file has the rules of its own phases, and zeros for the others. */
extern const struct phase_rule watching_rules[PHASE_COUNT], stopping_rules[PHASE_COUNT],
    checkpoint_rules[PHASE_COUNT], ending_rules[PHASE_COUNT];

/* machine.c */
struct job_effect *emit(const struct transition *t, enum effect_type type);
void go(const struct transition *t, enum phase phase);
/* Begins the phase again after this time. */
void wait_for(const struct transition *t, double seconds);
/* Doubles *delay_s, from one poll up to 30. Returns true for the first failure in a row. */
bool back_off(const struct job_model *job, double *delay_s);
/* For a query's answer. If the controller has not answered, it asks again later and returns true. */
bool query_again(const struct transition *t);
/* For a query's answer. Both are false if the controller has not answered. */
bool has_restarted(const struct transition *t);
bool attempt_is_alive(const struct transition *t);

/* telling.c */
void tell_log(const struct transition *t, int priority, const char *format, ...) PRINTF(3, 4);
/* Says something once that is no finding, in the job's output and its report. */
void tell_note(const struct transition *t, const char *format, ...) PRINTF(2, 3);
/* A warning of each kind once. With `printed`, the plugin has already put it in the job's output. */
void tell_notice(const struct transition *t, const struct notice *notice, bool printed);
/* In the record, the job's output and the alerts. */
void tell_event(const struct transition *t, const struct event *event);
/* In the AdminComment and, if the job has no file for its standard error, on srun's terminal. */
void tell_slurm(const struct transition *t, const struct event *event);
void tell_comment(const struct transition *t, const struct event *event);
void tell_print(const struct transition *t, const char *line);
void tell_task(const struct transition *t, const char *text);

/* polling.c */
void advance_clock(const struct transition *t);
void poll_now(const struct transition *t);
void stop_follower(const struct transition *t);
bool follower_is_stuck(const struct transition *t);
bool is_snoozed(const struct transition *t);
void sync_now(const struct transition *t);
void on_tick(const struct transition *t);
void on_observed(const struct transition *t);
void on_surveyed(const struct transition *t);
void on_synced(const struct transition *t);
void on_diagnosed(const struct transition *t);

/* suspicion.c */
/* After the follower's observation has been copied into the model. */
void take_own_activity(struct job_model *job);
void take_survey(const struct transition *t);
/* Begins, widens or ends the survey, and brings the observation up to date with it. */
void review_suspicion(const struct transition *t);
void end_suspicion(const struct transition *t);
/* Whether an action should wait for the other nodes to answer. */
bool survey_is_awaited(const struct transition *t);
/* Returns false if the survey has nothing to add. */
bool diagnose_by_survey(const struct job_model *job, struct diagnosis *diagnosis);

/* watching.c */
void on_started(const struct transition *t);
/* For a job that may be short: asks the controller without waiting to see whether it is. */
void identify_now(const struct transition *t);
void on_resumed(const struct transition *t);
void on_claimed(const struct transition *t);
void on_settings(const struct transition *t);
void on_step_started(const struct transition *t);
void on_step_ended(const struct transition *t);
void on_ended(const struct transition *t);
/* Goes back to watching, or on to the end if the run has ended. */
void watch_on(const struct transition *t);

/* stopping.c: the one path by which a run is stopped. */
/* Returns whether a stop is due, and is now being checked. */
bool stop_if_due(const struct transition *t);
/* Takes back what has been announced, and watches on. */
void stop_call_off(const struct transition *t, const char *why);
/* Tells the waiting task that the job is not moved to other nodes. */
void decline_move(const struct transition *t, const char *why);
/* The action has been taken. */
void stop_finish(const struct transition *t);

/* checkpoint.c */
/* Returns whether the signal for the time limit is due, and is now being checked. */
bool checkpoint_if_due(const struct transition *t);
/* Returns whether the job gets its signal before the intent is carried out. */
bool checkpoint_before_stop(const struct transition *t);
/* For a job that has had that signal, and has ended before Slurm took the command. */
void checkpoint_missed_stop(const struct transition *t);
/* With each answer of the controller on this attempt. */
void take_time_limit(const struct transition *t, const struct slurm_job_info *info);
