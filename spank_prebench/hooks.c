/* SPANK's entry points. They only route to the file for their context, and none of them ever fails: a failure
 * in most hooks drains the node, and that of an optional plugin is ignored. A refused task exits by itself.
 */
#include <slurm/slurm.h>
#include <slurm/spank.h>

#include "common/base/text.h"
#include "spank_prebench/step.h"

#pragma GCC visibility push(default)

SPANK_PLUGIN(prebench, 1)

static struct plugin plugin;
static struct step step;

int slurm_spank_init(spank_t spank, int ac, char *argv[])
{
    for (int i = 0; i < ac; i++) {
        if (text_after(argv[i], "config="))
            plugin.config = text_after(argv[i], "config=");
        else if (spank_context() == S_CTX_SLURMD)
            slurm_error("prebench: unknown argument '%s' in plugstack.conf: expected config=FILE", argv[i]);
    }
    plugin_register_options(spank, &plugin);
    return 0;
}

int slurm_spank_init_post_opt(spank_t spank, int ac, char *argv[])
{
    if (spank_remote(spank) == 1)
        step_prepare(spank, &plugin, &step);
    else
        submit_prepare(&plugin);
    return 0;
}

int slurm_spank_task_init_privileged(spank_t spank, int ac, char *argv[])
{
    step_reserve(spank, &step);
    return 0;
}

int slurm_spank_task_post_fork(spank_t spank, int ac, char *argv[])
{
    step_register(spank, &plugin, &step);
    return 0;
}

int slurm_spank_task_init(spank_t spank, int ac, char *argv[])
{
    if (!step_enter(spank, &plugin, &step))
        _exit(EXIT_FAILURE);
    return 0;
}

int slurm_spank_task_exit(spank_t spank, int ac, char *argv[])
{
    step_task_left(spank, &step);
    return 0;
}

int slurm_spank_exit(spank_t spank, int ac, char *argv[])
{
    step_finish(spank, &step);
    options_free(&plugin.options);
    return 0;
}

#pragma GCC visibility pop
