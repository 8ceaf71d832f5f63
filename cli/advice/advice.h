/* Where a workload runs best, from its stored runs. doc/advice.md has the rules. */
#pragma once

#include "cli/advice/candidate.h"

/* Zeros and NULL ask for nothing special. */
struct question {
    const char *environment;
    const char *size; /* part of the problem's size */
    int64_t nodes;
    int64_t total_steps;
    int64_t jobs;
    int64_t side_by_side; /* how many of those jobs run at once, each on nodes of its own */
};

enum { SCALING_MAX = 32 };
/* More nodes are worth having if they make the run at least this many times as fast. */
#define WORTHWHILE_GAIN 1.1

/* Candidates that differ only in their scale: the fastest at each number of nodes, fewest nodes first. */
struct scaling {
    size_t count;
    const struct candidate *at[SCALING_MAX];
    const struct candidate *enough; /* more nodes are shown to gain little; or else the last */
    const struct candidate
        *proven; /* the most nodes that are shown to gain over all fewer; or else the first */
};

/* Two builds, of which one starts sooner and the other computes faster. */
struct break_even {
    const struct candidate *light, *heavy;
    double length_s; /* a job that takes this long with the light one takes as long with the heavy one */
    bool within_noise;
};

/* Sums over all its jobs. */
struct campaign {
    double compute_s;
    double per_job_s;  /* start-up, if each job loads its image */
    double per_node_s; /* if each node does once */
    bool warm_known;   /* otherwise a warm start counts as free */
};

struct advice {
    struct question question;
    char workload[WORKLOAD_SIZE];
    char size[SIZE_TEXT];
    int64_t other_sizes; /* runs that were left out for that */
    struct noise noise;
    bool in_core_hours; /* some runs shared their nodes, and the CPUs of all are known */
    size_t count, timed;
    struct candidate
        *candidates; /* the fastest first, then the doubtful; from `timed` on they have no time */
    const struct candidate *fastest, *cheapest; /* NULL if none has a time */
    size_t scaling_count, break_even_count;
    struct scaling *scalings;
    struct break_even *break_evens;
};

/* The advice points into the runs, from which it drops runs of other sizes. -ENOENT means that nothing
 * fits the question. Call advice_free after a failure too. */
int advice_make(struct advice *advice, struct runs *runs, const struct question *question,
                struct error *error);
void advice_free(struct advice *advice);

/* `aim` is AIM_FASTEST or AIM_CHEAPEST. */
const struct candidate *advice_pick(const struct advice *advice, enum aim aim);
/* How many times as slow, or as dear, as the pick. */
double advice_ratio(const struct advice *advice, enum aim aim, const struct candidate *candidate);
/* The same as an interval; NAN for the pick itself. */
struct interval advice_ratio_interval(const struct advice *advice, enum aim aim,
                                      const struct candidate *candidate);
struct interval advice_gain(const struct advice *advice, const struct candidate *from,
                            const struct candidate *to);
/* Whether another candidate cannot be distinguished from the pick. */
bool advice_ties(const struct advice *advice, enum aim aim, const struct candidate *candidate);

struct campaign advice_campaign(const struct advice *advice, const struct candidate *candidate);

/* As an HTML page with plots. A path of "-" is standard output. */
int advice_save_page(const struct advice *advice, const char *path, struct error *error);
/* As JSON, whose keys doc/advice.md lists. Returns a new reference, or NULL without memory. */
json_t *advice_encode(const struct advice *advice);
