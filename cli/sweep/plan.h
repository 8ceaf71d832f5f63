/* What a sweep is to try: each variant, which is one value from every list, so many times. */
#pragma once

#include <limits.h>

#include "common/base/wordlist.h"
#include "common/model/record.h"

/* The user's batch script. */
struct script {
    char *text;
    size_t length;
    uint64_t hash;
    struct wordlist directives; /* the words of its #SBATCH lines */
    bool names_build;           /* it mentions PREBENCH_BUILD */
    bool names_image, names_threads;
};

/* Call script_free after a failure too. */
int script_read(struct script *script, const char *path, struct error *error);
/* Writes the text as it was read, below the folder, under the script's own name. `path` gets the copy's. */
int script_save(const struct script *script, const char *name, const char *folder, char path[PATH_MAX],
                struct error *error);
void script_free(struct script *script);

/* The last value that these options give to --name, to an abbreviation of it or to its letter; "" if the
 * option has no value, and NULL if it is absent. Only the options that matter to a sweep are known. */
const char *sbatch_option(const struct wordlist *words, const char *name);

/* The last changes fastest from one trial to the next. */
enum dimension {
    BY_PARTITION,
    BY_CONSTRAINT,
    BY_BUILD,
    BY_IMAGE,
    BY_SHARING,
    BY_MEMORY,
    BY_CORES,
    BY_THREADS,
    BY_NODES,
    DIMENSION_COUNT
};
/* As the command's options are named. */
extern const char *const dimension_names[DIMENSION_COUNT];

enum { TRIALS_MAX = 500 };
/* Slurm checks time limits every 30 s, and by default gives a job 30 s more to end. */
enum { OVERTIME_S = 60 };

/* As the user typed it; what was not given is NULL or zero. */
struct sweep_request {
    char *const *command; /* the script and its arguments */
    const char *lists[DIMENSION_COUNT];
    const char *workload, *time, *budget, *stop_after, *sbatch;
    int64_t repeats, parallel, total_steps;
};

struct plan {
    struct sweep_request request;
    struct script script;
    char workload[WORKLOAD_SIZE];
    struct wordlist lists[DIMENSION_COUNT]; /* empty for a dimension that is left to the script */
    struct wordlist options;                /* of request.sbatch */
    size_t variants;
    size_t trials;        /* the first of every variant, then the second of each, and so on */
    double limit_s;       /* of one trial, in whole minutes */
    double budget_node_s; /* INFINITY if only the time limits bound it */
    /* Follows from all that decides what a trial does, but not from the repeats, the limit or the budget. */
    char folder[48];
};

/* -EINVAL and the like mean bad input. Call plan_free after a failure too. */
int plan_make(struct plan *plan, const struct sweep_request *request, struct error *error);
void plan_free(struct plan *plan);

/* NULL for a dimension that is not swept. */
const char *plan_value(const struct plan *plan, size_t trial, enum dimension dimension);
int64_t plan_nodes(const struct plan *plan, size_t trial);
/* What the trial costs if Slurm has to end it. */
double plan_worst_node_s(const struct plan *plan, size_t trial);
/* "avx2, exclusive, 2 nodes" */
void plan_describe(const struct plan *plan, size_t trial, char *text, size_t size);
/* Adds the options that make sbatch run this trial. */
void plan_add_options(const struct plan *plan, size_t trial, struct wordlist *argv);
