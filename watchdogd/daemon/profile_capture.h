/* Taking one job's profiles, and storing its diagnosis, its timeline and its page. */
#pragma once

#include "common/model/record.h"
#include "watchdogd/loop/timer.h"

struct job;

/* Start from zeros. None of it is saved, so a new daemon takes its own profiles. Times are on the steady
 * clock. */
struct profile_capture {
    struct profiler_client *steady; /* of the whole run */
    int steady_starts;

    /* A brief profile is under way while any of these is set. */
    struct profiler_client *brief;
    struct child *gathering;
    struct child *explaining;
    struct timer deadline;
    double time;   /* Unix time, which names it */
    bool whole;    /* it is of all the job's nodes */
    bool asked;    /* for by a user */
    bool outdated; /* the job has been without a finding since it began, so it shows nothing of a later one */
    struct error failure;
    double ended_s; /* or 0 while it is under way */
    int for_warnings, for_actions;
    int64_t warnings_seen;

    double request, request_s; /* the latest, as in struct requests */
    double serving;

    bool wants_timeline; /* with the follower's next answer */
    json_t *timeline;    /* until it has been stored */
    double timeline_s;   /* on the run's clock */
    size_t events_shown; /* on the page */
};

/* Starts whatever is due. Returns true if an action should wait for a profile that is on its way. */
bool profile_capture_review(struct job *job);
/* Whether the diagnosis still says how the job is. */
bool profile_capture_is_fresh(const struct job *job);
bool profile_capture_wants_timeline(const struct job *job);
/* Takes a follower's timeline, which may be NULL. */
void profile_capture_take_timeline(struct job *job, json_t *timeline);
/* EFFECT_END_PROFILES: it is answered once all that was sampled has been stored. */
void profile_capture_end(struct job *job);
void profile_capture_free(struct profile_capture *capture);
