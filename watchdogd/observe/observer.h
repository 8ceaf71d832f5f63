/* Looks at one job's files and processes. It runs with the job's ids, and can block. */
#pragma once

#include <limits.h>

#include "common/config/settings.h"
#include "common/linux/cgroup.h"
#include "watchdogd/observe/activity.h"
#include "watchdogd/observe/audit.h"
#include "watchdogd/observe/container_cleanup.h"
#include "watchdogd/observe/glance.h"
#include "watchdogd/observe/startup.h"

enum { ROOTS_MAX = 64 };

/* What to look at. It is whole each time, so a new observer can take over from a lost one. */
struct target {
    double now_s;
    double started; /* Unix time */
    int64_t job_id; /* zero outside Slurm */
    bool step_only;
    bool whole; /* all of the job runs on this node, below these roots */
    size_t root_count;
    struct process_id roots[ROOTS_MAX];
    char cgroups[2048];
    char directory[PATH_MAX];
    char output[PATH_MAX];
    char errors[PATH_MAX];
    int64_t output_from;
    int64_t errors_from;
    char watch[WATCH_SIZE];
    char app[APP_PROFILE_NAME_SIZE];
    char progress[PATTERN_SIZE];
    struct allocation allocation; /* without CPUs, they are not audited */
    double crowded_s;
    double idle_s;
    bool preloaded; /* it has --prebench-image */
    double startup_limit_s;
    double startup_s; /* so far, with load_s; a new observer goes on from there */
    double load_s;
    bool last;    /* the job has ended */
    bool young;   /* its programs are only just starting */
    bool relaxed; /* no verdict is near, so its processes need not be examined at every look */
};
extern const struct field target_fields[];

void target_take_settings(struct target *target, const struct settings *settings,
                          const struct allocation *allocation);

/* The times in `activity` and `progress` are on the work clock, which leaves out startup.excused_s. */
struct observation {
    bool has_output;
    bool misses_output; /* its progress may be where we cannot see it */
    bool unanswered;    /* set by the daemon: this is old, since the observer is stuck */
    char problem[400];
    struct notices notices;
    struct startup startup;
    struct activity activity;
    struct progress progress;
};
extern const struct field observation_fields[];

/* As before the first look. */
void observation_init(struct observation *observation);

enum { PIPES_MAX = 2 };

struct observer {
    struct files files;
    struct process_set processes;
    struct activity_meter meter;
    struct audit audit;
    struct startup_meter startup;
    struct container_cleanup cleanup;
    double work_s; /* the work clock, as last read */
    struct glance glance;
    struct cgroup cgroup; /* its names are empty if the job has none */
    uint64_t roots_hash;
    bool orphans_sought;
    struct followed pipes[PIPES_MAX]; /* of each, only the stream, the growth and the writer are used */
};

/* Call observer_free after a failure too. */
int observer_init(struct observer *observer, const struct target *target);
/* The time to the next look. The first ones come sooner, to find the log of a program that is soon done. */
double observer_interval_s(double poll_s, double elapsed_s);
/* The poll to give it, which is shorter while containers start. */
double observation_poll_s(const struct observation *observation, double poll_s);

void observer_poll(struct observer *observer, const struct target *target, struct observation *observation);
/* Follows a file that an earlier observer of this run had found. */
void observer_adopt(struct observer *observer, const struct target *target, const char *path);
/* Output that reaches the caller through a pipe. */
void observer_feed(struct observer *observer, size_t pipe, const char *data, size_t length, double now_s);
/* Appends a line to the job's standard error, if that is a file. */
int observer_say(struct observer *observer, const struct target *target, const char *line);
/* The followed files' paths, as an array of json_from_bytes. */
json_t *observer_list_files(const struct observer *observer);
void observer_free(struct observer *observer);
