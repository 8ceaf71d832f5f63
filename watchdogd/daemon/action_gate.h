/* What keeps the daemon from stopping a job, whatever the verdict: the off switch and the brake. */
#pragma once

#include "common/store/off_switch.h"
#include "watchdogd/cluster/brake.h"
#include "watchdogd/loop/child.h"
#include "watchdogd/loop/timer.h"
#include "watchdogd/verdict/verdict.h"

struct job;
struct manager;

enum { LAUNCHES_WAITING_MAX = 64 };

/* Start from zeros. */
struct action_gate {
    struct off_switch off_switch;
    bool begun;
    struct timer next_look;
    struct child *look;
    double look_began_s;
    bool failing;       /* the last look at the site's folder */
    double unsettled_s; /* until when, on the steady clock, the store counts as just back */
    int64_t braked;     /* times */
    size_t waiting_count;
    int waiting[LAUNCHES_WAITING_MAX]; /* sockets of launches that wait for the switch to be read */
};

/* Reads the off switch for the first time, once the store has been made. Launches wait for that. */
void action_gate_begin(struct manager *manager);
/* Sees to it that the switch is read from time to time, but only while there are jobs. */
void action_gate_tend(struct manager *manager);
void action_gate_stop(struct manager *manager);
/* A "switch" message. It takes over *socket, and closes it once the node's copy is renewed. */
int action_gate_receive(struct manager *manager, int *socket);

/* Before an action for job->state.kind: reads the switch and the brake, with job->command. `done` must pass
 * its result to action_gate_take. */
void action_gate_ask(struct job *job, child_done *done);
void action_gate_take(struct job *job, struct child_result *result);

/* Whether an admin has switched prebench off, for all jobs or by the policy for this one. */
bool action_gate_is_off(const struct job *job);
/* Why the job may not be stopped, or NULL. The brake is known only for an action that was asked about. */
const char *action_gate_reason(const struct job *job, enum level level);

struct stall action_gate_stall(const struct job *job);
