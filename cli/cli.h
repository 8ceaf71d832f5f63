/* What the commands share: their arguments, the policy, the store, and printing. */
#pragma once

#include "cli/tables/json_stream.h"
#include "common/config/policy.h"
#include "common/store/store.h"

enum { EXIT_USAGE = 2, FLAGS_MAX = 20, OPERANDS_ANY = 1 << 20 };

/* An option that is a command's own. */
struct flag {
    const char *name;
    /* NULL if it takes none. A list's is "LIST", or ends with ",...". One flag of a command may be repeated,
     * and its argument ends with "...". */
    const char *argument;
    const char *help;
};

struct invocation;
struct question;

struct subcommand {
    const char *name;
    const char *operands; /* for help, if it takes any */
    const char *summary;
    const char *details;    /* optional */
    int required, optional; /* how many operands */
    unsigned settings;      /* FOR_RUN or FOR_REPLAY, if it takes job options */
    bool no_json;           /* it lacks --json */
    bool lenient;           /* it runs with a faulty policy too */
    struct flag flags[FLAGS_MAX];
    /* Returns the exit status. */
    int (*run)(struct invocation *invocation);
};

struct invocation {
    const struct subcommand *command;
    char **operands;
    int operand_count;
    const char *flag_values[FLAGS_MAX]; /* "" for a flag that takes no value */
    const char **repeated;              /* the values of the flag that repeats */
    size_t repeated_count;
    bool json;
    struct options options;
    const char *config; /* NULL if there is no policy file */
    struct policy policy;
    struct error policy_fault; /* for a lenient command; empty if there is none */
    char store[4096];
};

/* The value of one of the command's own options, or NULL if it was not given. */
const char *cli_flag(const struct invocation *invocation, const char *name);

/* Reads an option that is a whole number from 1 to `max`; if it was not given, *value stays. Returns the
 * exit status. */
int cli_count_flag(const struct invocation *invocation, const char *name, int64_t max, int64_t *value);

/* Refuses options that would mix their results on standard output. `files` names those that print if their
 * value is - or they take none, and ends with NULL. Returns the exit status. */
int cli_check_outputs(const struct invocation *invocation, const char *const *files);

/* Prints the message, and returns `status`. */
int cli_fail(int status, const char *format, ...) PRINTF(2, 3);
#define cli_warn(...) ((void)cli_fail(0, __VA_ARGS__))
/* For a record_visitor: warns of a file in the store that cannot be used. */
void cli_warn_damaged(void *context, const char *message);
/* For a command that goes on with a faulty policy, as the daemons do with their last good one. */
void cli_warn_of_policy(const struct invocation *invocation);
/* Prints the value and frees it. Returns the exit status. */
int cli_print_json(json_t *value);
int cli_end_json(struct json_stream *stream);

/* The caller's settings: the policy's for that user, and the options on top. */
int cli_settings(const struct invocation *invocation, struct settings *settings);

/* Opens the caller's folder in the store, first making the store if `create`. Without, -ENOENT is no fault.
 */
int cli_open_store(const struct invocation *invocation, bool create, struct error *error);

/* Visits the caller's stored runs of one workload, or of all if that is NULL. Returns the exit status. */
int cli_walk_runs(const struct invocation *invocation, const char *workload,
                  const struct record_visitor *visitor);

struct run_query {
    const char *job; /* NULL for all */
    enum store_area area;
    /* Called user by user, with that user's uid, for each run from the oldest on. */
    int (*visit)(void *context, int folder, const struct record *record, struct error *error);
    void *context;
    bool may_be_absent; /* a job with no run is no failure */
    bool quiet;         /* damaged files are not reported, since another search follows */
};

/* Finds a job's runs in the store. Returns the exit status, having said what went wrong. */
int cli_find_runs(const struct invocation *invocation, const struct run_query *query);

/* Gives root the service account's uid for good, since a shared file system may not honour root. Returns
 * -EPERM for a caller who is neither. */
int cli_become_service(const struct invocation *invocation, struct error *error);
/* --node, or else Slurm's name for this node, or else the short host name. */
void cli_node_name(const struct invocation *invocation, char *name, size_t size);
/* prebench calibrate --network. Returns the exit status. */
int cli_calibrate_network(const struct invocation *invocation);
/* Checks the CPU, and binds this process and sets its variables for the command to inherit. It prints what it
 * finds, and returns false if the command must not start. */
bool prepare_command(char *const *argv, const struct settings *settings);
/* Prints the advice for a workload, or puts it in *json if that is not NULL. Returns the exit status. */
int cli_advise(const struct invocation *invocation, const char *workload, const struct question *question,
               json_t **json);

extern const struct subcommand run_command, replay_command, status_command, snooze_command, report_command,
    why_command, profile_command, check_command, baseline_list_command, baseline_show_command,
    baseline_import_command, baseline_export_command, baseline_forget_command, advise_command, sweep_command,
    calibrate_command, nodes_command, summary_command, off_command, on_command;
