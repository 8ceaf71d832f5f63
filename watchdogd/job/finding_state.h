/* Turns a stream of verdicts into one warning and one action for each incident. Pure, like the verdict. */
#pragma once

#include "watchdogd/verdict/verdict.h"

struct incident {
    bool warned;
    bool acted;
    bool reached_act;
    double reached_act_s;
    int64_t warnings; /* over the whole run */
};

/* Start from zeros. */
struct incidents {
    struct incident of[KIND_COUNT];
};

json_t *incidents_encode(const struct incidents *incidents);
int incidents_decode(struct incidents *incidents, const json_t *object, struct error *error);

/* Calls off each incident whose finding has gone, or all of them during a snooze. Then returns the kinds
 * whose warning is due, as bits, and takes them as given. */
unsigned incidents_update(struct incidents *incidents, const struct verdict *verdict, bool snoozed,
                          double now_s);

/* A kind that has been at `act` for the grace period and has not been acted on, or -ENOENT. */
int incidents_due(const struct incidents *incidents, double grace_s, double now_s);

/* A run that is being stopped needs no second action for its other findings. */
void incidents_mark_acted(struct incidents *incidents, enum kind kind, enum action action);

/* Sets the state, the limits and the expected time. */
void outlook_update(struct outlook *outlook, const struct evidence *evidence, const struct verdict *verdict,
                    bool snoozed);
