/* Turns a stream of verdicts into one warning and one action for each incident. Pure, like the verdict. */
#pragma once

#include "watchdogd/verdict/verdict.h"

struct finding_state {
    bool warned;
    bool flagged; /* the user has been told that the job is left running */
    bool put_off; /* by an obstacle that can pass; the action is tried again at retry_at_s */
    bool acted;   /* nothing more is done for this incident */
    double retry_s, retry_at_s;
    bool reached_act;
    double reached_act_s;
    int64_t warnings; /* over the whole run */
};

/* Start from zeros. */
struct finding_states {
    struct finding_state of[KIND_COUNT];
};

json_t *finding_states_encode(const struct finding_states *states);
int finding_states_decode(struct finding_states *states, const json_t *object, struct error *error);

/* Calls off each incident whose finding has gone, or all of them during a snooze. Then returns the kinds
 * whose warning is due, as bits, and takes them as given. */
unsigned finding_states_update(struct finding_states *states, const struct verdict *verdict, bool snoozed,
                               double now_s);

/* A kind that has been at `act` for the grace period and has not been acted on, or whose action is to be
 * tried again; or -ENOENT. */
int finding_states_due(const struct finding_states *states, double grace_s, double now_s);

/* A run that is being stopped needs no second action for its other findings. */
void finding_states_mark_acted(struct finding_states *states, enum kind kind, enum action action);

/* Sets the state, the limits and the expected time. */
void verdict_summary_update(struct verdict_summary *summary, const struct verdict_input *input,
                            const struct verdict *verdict, bool snoozed);
