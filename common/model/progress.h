/* What a job's output says of its progress. Times are on the run's clock. */
#pragma once

#include "common/model/record.h"

enum sign_type {
    SIGN_CYCLE,   /* a minimiser comes back to where it was */
    SIGN_PLATEAU, /* or gets no further */
    SIGN_NAN,
    SIGN_FATAL,  /* a fatal error was printed by a process that lives on */
    SIGN_REPEAT, /* nothing but lines seen before */
    SIGN_FROZEN, /* counters go on, and no other value changes */
    SIGN_CRASH,  /* a well-known crash message; until_s is the time of the latest */
    SIGN_COUNT
};

/* Something amiss in the output. How much it weighs is for the verdict. */
struct sign {
    enum { SIGN_ABSENT, SIGN_WEAK, SIGN_STRONG } strength;
    double since_s;
    double step;    /* of the program's main counter at since_s, or 0 if that is not known */
    double until_s; /* the output bears it out until then; NAN if it stands until it is called off */
    char text[200]; /* in our words, with nothing from the output but numbers */
    char quote[128];
    char file[FILE_NAME_SIZE]; /* that shows it; empty for a pipe */
    bool unattributed;         /* something other than the job may have written it */
};

/* What the programs have said of the work that they were given. */
struct work {
    bool resumed;         /* one took up an earlier run's work */
    bool afresh;          /* its steps are seen to begin at the start */
    double first_step;    /* of a counter that begins past the start; otherwise 0 */
    bool to_be_continued; /* one stopped on purpose before its work was done; the outcome is unfinished */
    char task[TASK_TEXT]; /* such as "energy optimisation": each kind once, in order of appearance */
};

/* Adds one word, unless it is there already or does not fit. */
void work_add_task(struct work *work, const char *word, size_t length);
void work_merge(struct work *work, const struct work *other);

struct progress {
    double last_s; /* of the latest progress; 0 before any */
    double longest_gap_s;
    double better_s;          /* when a loss, an error or a score last had a new best; 0 before any */
    double minimised_s;       /* the same for an energy, a force or a residual */
    int64_t gaps;             /* how many polls found progress */
    bool cancelled;           /* Slurm has written that it is ending the job */
    bool illegal_instruction; /* a shell or a launcher has written that a program died of one */
    int64_t bytes;
    int64_t repeated_bytes; /* since the latest progress */
    char largest_file[FILE_NAME_SIZE];

    struct position position;
    struct curve curve;
    struct curve
        inner_curve; /* of a known program's innermost steps, such as SCF cycles; else of new lines */
    char size[SIZE_TEXT];
    enum outcome outcome;  /* the worst that any program reports; unknown if none is known */
    bool ends_quietly;     /* unfinished, but as such programs are when all went well */
    bool earlier_finished; /* a program before the current one has finished well */
    struct work work;
    struct sign cycle, plateau, nan, fatal, repeat, frozen, crash;
};
extern const struct field progress_fields[];

struct sign *progress_sign(struct progress *progress, enum sign_type type);

void progress_init(struct progress *progress);
void progress_mark(struct progress *progress, double now_s);

/* Keeps the time at which the sign first appeared. Returns whether it is new or has grown stronger. */
bool sign_raise(struct sign *sign, bool strong, double now_s, const char *format, ...) PRINTF(4, 5);
