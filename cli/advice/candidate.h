/* One way to run a workload: what its runs say of it, how far they scatter, and how to ask Slurm for it. */
#pragma once

#include "cli/advice/comparable_runs.h"

/* From best to worst. Only the first two have a time. */
enum candidate_status { STATUS_MEASURED, STATUS_EXTRAPOLATED, STATUS_NO_TIME, STATUS_CANNOT_RUN };
extern const char *const candidate_status_names[];

enum { REPEATS_MAX = 12 };

struct interval {
    double low, high;
};

/* A figure that is not known is NAN. */
struct candidate {
    const struct record *run; /* its newest, in the runs, for how it is set up */
    const char *options;      /* for sbatch, that its newest trial had beside that */
    enum candidate_status status;
    bool has_time, on_host;
    int64_t nodes;
    int64_t runs;       /* that the time comes from: the whole ones, or with none of those the extrapolated */
    int64_t left_out;   /* runs that gave no time */
    int64_t outlasting; /* those of them that ran much longer than any good run */
    bool doubtful;      /* they outnumber the good runs, so its time cannot be counted on */
    char remark[200];   /* on the newest of those */

    double total_s; /* the median, without the load that --prebench-image pays once for each node */
    double min_s, max_s;
    double longest_s;             /* with that load; if it is doubtful, of the runs that were left out too */
    double startup_s;             /* the part of total_s that is not computing */
    double compute_s;             /* and the part that is */
    double node_s;                /* total_s on each of its nodes */
    double cold_s;                /* start-up on a node that lacks the image */
    double warm_s;                /* and on one that has it */
    double core_s;                /* total_s on each of its CPUs */
    double cost_s;                /* node_s or core_s, as the advice counts */
    double newest_s[REPEATS_MAX]; /* the times of its newest runs */

    struct interval speedup_interval;
    double speedup, efficiency; /* compared with the same configuration on the fewest nodes */
};

/* Returns how many there are. The caller frees *candidates, which point into the runs. */
int candidates_gather(const struct runs *runs, int64_t total_steps, struct candidate **candidates);

/* Why a run cannot have worked on its node, or NULL. */
const char *run_cannot_run(const struct record *run);

/* The scatter of repeats. It is of logarithms, so that short and long runs pool. */
struct noise {
    double spread;              /* the standard deviation of one run as a share of its time, or NAN */
    int64_t degrees_of_freedom; /* zero if nothing was run twice */
};

/* Without repeats, a difference counts from this ratio on: good repeats are known to differ by a quarter. */
#define NOISE_ASSUMED 1.25

/* One slow run among the repeats does not widen it. */
struct noise noise_of(const struct candidate *candidates, size_t count);
/* The 90% interval of a ratio between a figure of `a` and that of `b`. `noise` is that of all candidates. */
struct interval noise_interval(const struct noise *noise, const struct candidate *a,
                               const struct candidate *b, double ratio);
/* Whether that interval includes 1. */
bool noise_explains(const struct noise *noise, const struct candidate *a, const struct candidate *b,
                    double ratio);

enum { SBATCH_OPTIONS_SIZE = 8192 };

/* In whole minutes, as Slurm counts. NAN if the candidate has no time. */
double sbatch_options_limit_s(const struct candidate *candidate);

/* Options for sbatch, quoted for a shell. Empty if the candidate has no time, or did not run under Slurm. */
void sbatch_options_write(const struct candidate *candidate, char text[SBATCH_OPTIONS_SIZE]);
