/* A job's life in the daemon: learn who it is, look at it every poll, judge, and record its end.
 * Any of these may free the job. */
#pragma once

#include "watchdogd/daemon/job.h"

void watch_begin(struct job *job);
/* Goes on with a job that an earlier daemon left in the state folder. */
void watch_resume(struct job *job);

/* It keeps a copy of `socket` if the sender waits for a note, or to be requeued. */
void watch_claimed(struct job *job, const struct claim *claim, double sent_s, int socket);
/* The follower has answered. */
void watch_seen(struct job *job);
/* Its own step has ended, with a status as from wait, or -1 if that is not known. */
void watch_ended(struct job *job, int status);

/* Returns a job to plain watching, or to its end if that has come meanwhile. */
void watch_continue(struct job *job);
/* Settles the outcome of a job that has ended, and files it. */
void watch_conclude(struct job *job);
