/* What to do about a finding, and the words for it. Pure, like the verdict. */
#pragma once

#include "watchdogd/verdict/verdict.h"

/* What, beside the finding, bears on the action. */
struct circumstances {
    enum { IN_BATCH_JOB, IN_STEP, OUTSIDE_SLURM } place;
    bool requeue_allowed;
    int64_t requeues; /* of this job by us, so far */
    bool node_at_limit;
    bool store_failed;
    bool state_failed; /* the intent could not be written down */
    const char *gate;  /* why the off switch or the brake forbids stopping it, or NULL */
};

struct decision {
    enum action action;
    char why_not[200]; /* why it is not the action that the job asked for, or empty */
};

/* NULL if nothing stands in the way. */
const char *decision_why_not_requeue(const struct verdict_input *input,
                                     const struct circumstances *circumstances);

void decision_make(const struct verdict_input *input, const struct finding *finding,
                   const struct circumstances *circumstances, struct decision *decision);

/* Fills in the event for a warning or an action. `job` is the name by which the user can snooze it. */
void decision_event(const struct verdict_input *input, enum kind kind, const struct finding *finding,
                    const struct decision *decision, enum level level, const char *job, struct event *event);

/* Turns an action's event into that of a flag, because the action could not be carried out. */
void event_set_failed(struct event *event, const char *cause);
