/* What the plugin's hooks share. Slurm loads the plugin afresh into each command and each job step. */
#pragma once

#include <slurm/spank.h>

#include "common/ipc/message.h"

struct plugin {
    const char *config; /* from plugstack.conf, or NULL */
    struct options options;
    struct error option_fault; /* a bad value that reached the node past the client's check */
};

/* Registers the job options, which from then on are collected in `plugin`. */
void plugin_register_options(spank_t spank, struct plugin *plugin);
/* Under --export=NONE or a list, older releases drop the options on the way to the batch step. */
void plugin_recover_options(spank_t spank, struct plugin *plugin);
/* In sbatch or salloc: as if the user had given the option. */
bool plugin_give_option(struct plugin *plugin, enum setting setting, const char *value);
/* Keeps a nested sbatch from inheriting this job's workload and limits, above its own #SBATCH lines. */
void plugin_withhold_options(spank_t spank);

int plugin_load_policy(const struct plugin *plugin, struct policy *policy, struct error *error);

/* One line to the user's terminal, or to the job's standard error from task_init. */
void plugin_say(const char *format, ...) PRINTF(1, 2);
/* Keeps what is said from now on, until it is released behind `first`, which may be empty. */
void plugin_hold_lines(void);
void plugin_release_lines(const char *first);
/* Each is a warning, but the last one is an error if the job is refused. `settings` may keep some quiet, and
 * may be NULL. */
void plugin_say_notices(const struct notices *notices, const struct settings *settings, bool refused);
void plugin_say_overruled(const struct settings *settings);

/* Tell the node what only the command can know: the option with which the user chose a binding of their own,
 * that whole nodes were asked for, and how many seconds before the time limit --signal is due. The prefix
 * carries them through --export=NONE. */
#define OWN_BINDING_VARIABLE "SLURM_PREBENCH_OWN_BINDING"
#define WHOLE_NODES_VARIABLE "SLURM_PREBENCH_WHOLE_NODES"
#define SIGNAL_TIME_VARIABLE "SLURM_PREBENCH_SIGNAL_TIME"
/* "TASKS CPUS_PER_TASK CONSTRAINT", if sbatch got no option that only the controller can account for. */
#define BOOKING_VARIABLE "SLURM_PREBENCH_BOOKING"
/* The values of --mem and --mem-per-cpu. Slurm's own variables also hold its defaults. */
#define MEMORY_VARIABLE "SLURM_PREBENCH_MEM"
#define MEMORY_PER_CPU_VARIABLE "SLURM_PREBENCH_MEM_PER_CPU"

/* Once all options are read: asks for the allocation that the settings need, and tells the user of options
 * that the policy will overrule. The node checks again, and decides. */
void submit_prepare(struct plugin *plugin);

/* Facts of the step. What is unknown is zero or empty. The variables are the user's to set. */
uint32_t job_item(spank_t spank, spank_item_t which);
void job_text(spank_t spank, const char *variable, char *to, size_t size);
int64_t job_number(spank_t spank, const char *variable);
/* Slurm owns both lists, which end with NULL. Setting a variable moves the second. */
char **job_argv(spank_t spank);
char **job_variables(spank_t spank);
/* They take the spank_t, and fit a struct environment. NULL stands for no variable. */
const char *job_get(void *spank, const char *name);
void job_set(void *spank, const char *name, const char *value);

/* How many cores S_JOB_ALLOC_CORES or S_STEP_ALLOC_CORES lists. Their numbers are Slurm's own. */
int job_cores(spank_t spank, spank_item_t which);
/* The step's CPUs on this node. */
int job_cpus(spank_t spank);
