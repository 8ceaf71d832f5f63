/* What keeps the daemon from stopping a job, whatever the verdict: the off switch, the brake and the limit on
 * requeues. */
#pragma once

#include "common/base/token_bucket.h"
#include "common/store/off_switch.h"
#include "watchdogd/cluster/brake.h"
#include "watchdogd/loop/child.h"
#include "watchdogd/loop/timer.h"

struct job;
struct manager;

enum { LAUNCHES_WAITING_MAX = 64, REQUEUEING_USERS_MAX = 64 };

struct user_requeues {
    uid_t uid;
    struct token_bucket bucket;
};

/* Start from zeros. */
struct action_gate {
    struct off_switch off_switch;
    bool begun;
    struct timer next_read;
    struct child *reading;
    double read_began_s;
    bool failing;       /* the last read of the site's folder */
    double unsettled_s; /* until when, on the steady clock, the store counts as just back */
    int64_t braked;     /* times */
    struct user_requeues requeues[REQUEUEING_USERS_MAX];
    size_t waiting_count;
    int waiting[LAUNCHES_WAITING_MAX]; /* sockets of launches that wait for the switch to be read */
};

/* Reads the off switch for the first time, once the store has been made. Launches wait for that. */
void action_gate_begin(struct manager *manager);
/* Sees to it that the switch is read from time to time, but only while there are jobs. */
void action_gate_tend(struct manager *manager);
/* A "switch" message. It takes over *socket, and closes it once the node's copy is renewed. */
int action_gate_receive(struct manager *manager, int *socket);

/* EFFECT_READ_GATE. */
void action_gate_read(struct job *job);

/* Whether an admin has switched prebench off, for all jobs or by the policy for this one. */
bool action_gate_is_off(const struct job *job);
/* node_requeues_per_hour holds for each user, so that one user's jobs cannot use up another's requeues. */
bool action_gate_at_requeue_limit(const struct job *job);
void action_gate_count_requeue(const struct job *job);

struct stall action_gate_stall(const struct job *job);
