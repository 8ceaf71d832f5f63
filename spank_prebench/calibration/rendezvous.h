/* Connects the tasks of one step, one for each node. The first listens, and leaves its address and a secret
 * in a private file; the others show that secret. Nothing else is ever connected to. */
#pragma once

#include <limits.h>

#include "spank_prebench/calibration/route.h"

enum { SECRET_SIZE = 33 };

struct rendezvous {
    /* Set by the caller. */
    const char *dir;         /* one that all the nodes share */
    const char *step;        /* JOB.STEP */
    const char *node;        /* this one's name */
    const char *launch_host; /* where srun runs; the way there stands in if `node` is no host name */
    double deadline_s;

    char secret[SECRET_SIZE];
    char interface[IF_NAMESIZE]; /* on which the first listens */
    char file[PATH_MAX];
    int listener;
};

/* For the first node. Call rendezvous_close after a failure too. */
int rendezvous_open(struct rendezvous *rendezvous, struct error *error);
/* Returns a connection to the next of the others, and its node's name. */
int rendezvous_admit(struct rendezvous *rendezvous, char node[HOST_SIZE], struct error *error);
void rendezvous_close(struct rendezvous *rendezvous);

/* For the others. Returns the connection. */
int rendezvous_join(struct rendezvous *rendezvous, struct error *error);

/* Both block for no longer than the rendezvous's deadline at a time. */
int stream_send(int socket, const void *data, size_t length);
int stream_receive(int socket, void *data, size_t length);

struct link_speed {
    double latency_us; /* half of a round trip */
    double gbits;
};

/* One end measures while the other answers. Both return a negative errno if the connection fails. */
int network_measure(int socket, struct link_speed *speed);
int network_answer(int socket);
