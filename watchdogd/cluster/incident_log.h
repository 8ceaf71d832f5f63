/* The site's record of incidents: one case for each run that was warned, flagged or stopped. It holds no text
 * from a job's output. The functions that take a store can block. */
#pragma once

#include "common/model/record.h"

struct run_case {
    char id[128]; /* the run's */
    char job[32];
    char user[65];
    char node[65];
    char workload[WORKLOAD_SIZE];
    char kind[24]; /* of the gravest event, like the next three */
    enum action action;
    double time; /* Unix time */
    double seconds;
    double opened; /* Unix time of the first event */
    enum outcome outcome;
    double total_s;
    double left_s; /* of its time limit, at the event; NAN if unknown */
    double nodes;  /* a part of a node counts as such */
};
extern const struct field run_case_fields[];

/* Whether the event is about the run itself, and no mere notice of how it was launched. */
bool event_is_incident(const struct event *event);

/* Returns false if the run has had no incident. `left_s` is not known from a record. */
bool run_case_of(const struct record *record, struct run_case *found);
/* Node-hours that a stop took off its time limit; NAN if that is not known. */
double run_case_saved_h(const struct run_case *one);
/* Node-hours that it went on for after it was flagged. */
double run_case_after_flag_h(const struct run_case *one);

/* As the service account. An earlier state of the case never replaces a later one. */
int casebook_file(const char *store, const struct run_case *one, struct error *error);

/* Whether any daemon has filed a case. Anybody can ask. */
bool casebook_exists(const char *store, const char *service_user);

struct case_visitor {
    void (*visit)(void *context, const struct run_case *one);
    void (*damaged)(void *context, const char *message);
    void *context;
};

/* As the service account: visits the cases that were opened at or after the Unix time `since`. */
int casebook_walk(const char *store, const char *service_user, double since,
                  const struct case_visitor *visitor, struct error *error);
