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
/* Keeps a nested sbatch from inheriting this job's workload and limits, above its own #SBATCH lines. */
void plugin_withhold_options(spank_t spank);

int plugin_load_policy(const struct plugin *plugin, struct policy *policy, struct error *error);

/* One line to the user's terminal, or to the job's standard error from task_init. */
void plugin_say(const char *format, ...) PRINTF(1, 2);
/* Keeps what is said from now on, until it is released behind `first`, which may be empty. */
void plugin_hold_lines(void);
void plugin_release_lines(const char *first);
/* Each is a warning, but the last one is an error if the job is refused. */
void plugin_say_notices(const struct notices *notices, bool refused);
void plugin_say_overruled(const struct settings *settings);
