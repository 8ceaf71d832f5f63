#include "spank_prebench/slurm_options.h"

#include <dlfcn.h>

#include "common/base/text.h"

bool request_has(const char *name)
{
    bool (*isset)(void *, const char *) = dlsym(RTLD_DEFAULT, "slurm_option_isset");
    void *options = dlsym(RTLD_DEFAULT, "opt");

    return isset && options && isset(options, name);
}

void request_get(const char *name, char *value, size_t size)
{
    char *(*get)(void *, const char *) = dlsym(RTLD_DEFAULT, "slurm_option_get");

    /* The few bytes are never freed: that takes Slurm's allocator, whose prototype differs between releases.
     */
    text_set(value, size, get && request_has(name) ? get(dlsym(RTLD_DEFAULT, "opt"), name) : "");
}

bool request_set(const char *name, const char *value)
{
    int (*set)(void *, const char *, const char *, bool) = dlsym(RTLD_DEFAULT, "slurm_option_set");
    void *options = dlsym(RTLD_DEFAULT, "opt");

    return set && options && set(options, name, value, false) == 0;
}
