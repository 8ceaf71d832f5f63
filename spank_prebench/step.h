/* The plugin in slurmstepd: one step of one job on this node. The functions are in the order of their hooks.
 */
#pragma once

#include "common/base/identity.h"
#include "common/store/off_switch.h"
#include "spank_prebench/launch.h"
#include "spank_prebench/plugin.h"
#include "spank_prebench/step_image.h"

struct step {
    bool switched_off;
    struct off_switch off_switch;
    bool registers; /* nothing below is set up for a step that does not */
    bool announced;
    char node[SUBJECT_NAME_SIZE];
    struct policy policy;
    struct error policy_fault;
    struct identity identity;
    struct settings settings; /* as far as the job's environment tells where it runs */
    struct launch launch;
    struct image_launch image;
    struct step_start start;
    struct step_exit exit;
    int reserved; /* the leading task's connection for its claim, or negative */
    bool samples;
    bool calibrates;
    int turns; /* open if it calibrates, unless it is negative */
    uint32_t tasks_left;
    bool has_peers; /* other tasks, here or on another node */
};

/* As root, before any task: decides whether the daemon hears of this step. */
void step_prepare(spank_t spank, struct plugin *plugin, struct step *step);
/* As root, in each task. */
void step_reserve(spank_t spank, struct step *step);
/* As root, when a task is in its cgroup but has not yet started. */
void step_register(spank_t spank, const struct plugin *plugin, struct step *step);
/* As the user, in each task, with its output in place. Returns false if the task must not start. */
bool step_enter(spank_t spank, const struct plugin *plugin, struct step *step);
void step_task_left(spank_t spank, struct step *step);
void step_finish(spank_t spank, struct step *step);
