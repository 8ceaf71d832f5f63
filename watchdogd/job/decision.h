/* The one set of checks that every stop must pass, and the words for the result. */
#pragma once

#include "watchdogd/job/machine.h"

struct decision {
    enum action action;
    const char *why_not; /* why it is only ACTION_FLAG although the job asked for more, or NULL */
    bool passes;         /* that obstacle can go away, so the action is only put off */
};

struct decision decision_make(const struct job_model *job, const struct job_input *in, enum action wanted);
/* What the job's settings ask for when this finding reaches `act`. */
enum action decision_wanted(const struct job_model *job, const struct finding *finding);

void decision_warning(const struct job_model *job, const struct job_input *in, enum kind kind,
                      const struct finding *finding, struct event *event);
/* For an action on job->kind. */
void decision_action(const struct job_model *job, const struct job_input *in, const struct finding *finding,
                     const struct decision *decision, struct event *event);
/* Appends what is done, as in "requeued." */
void decision_describe(const struct job_model *job, const struct decision *decision, char *text, size_t size);
