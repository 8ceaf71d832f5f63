#include "spank_prebench/slurm_options.h"

#include <dlfcn.h>
#include <slurm/slurm.h>

#include "common/base/text.h"

bool slurm_options_are_known(void)
{
    return dlsym(RTLD_DEFAULT, "slurm_option_get") && dlsym(RTLD_DEFAULT, "opt");
}

bool slurm_options_have(const char *name)
{
    bool (*isset)(void *, const char *) = dlsym(RTLD_DEFAULT, "slurm_option_isset");
    void *options = dlsym(RTLD_DEFAULT, "opt");

    return isset && options && isset(options, name);
}

void slurm_options_get(const char *name, char *value, size_t size)
{
    char *(*get)(void *, const char *) = dlsym(RTLD_DEFAULT, "slurm_option_get");

    /* The few bytes are never freed: that takes Slurm's allocator, whose prototype differs between releases.
     */
    text_set(value, size, get && slurm_options_have(name) ? get(dlsym(RTLD_DEFAULT, "opt"), name) : "");
}

bool slurm_options_set(const char *name, const char *value)
{
    int (*set)(void *, const char *, const char *, bool) = dlsym(RTLD_DEFAULT, "slurm_option_set");
    void *options = dlsym(RTLD_DEFAULT, "opt");

    return set && options && set(options, name, value, false) == 0;
}

const char *slurm_options_cluster(void)
{
    const slurm_conf_t *conf = dlsym(RTLD_DEFAULT, "slurm_conf");

    return conf && conf->cluster_name ? conf->cluster_name : "";
}
