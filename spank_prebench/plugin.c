#include "spank_prebench/plugin.h"

#include <stdarg.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

enum { COPY_NAME_SIZE = 128 };

/* Slurm gives an option's callback no context. */
static struct plugin *collecting;

static int take_option(struct plugin *plugin, enum setting setting, const char *value, bool remote)
{
    struct error error;

    if (options_set(&plugin->options, setting, value, &error) < 0 ||
        (!remote && setting_check_as_user(setting, value, &error) < 0))
        return fail(&plugin->option_fault, -EINVAL, "--%s: %s", setting_info(setting)->spank, error.text);
    return 0;
}

/* It can be called several times for one option: from the script, the environment and the command line. */
static int on_option(int setting, const char *value, int remote)
{
    if (take_option(collecting, setting, value, remote) == 0 || remote)
        return 0;
    plugin_say("%s", collecting->option_fault.text);
    return -1;
}

void plugin_register_options(spank_t spank, struct plugin *plugin)
{
    collecting = plugin;
    for (int i = 0; i < SETTING_COUNT; i++) {
        const struct setting_info *info = setting_info(i);
        /* Every option needs its value: Slurm mangles an absent one on the way to the node. */
        struct spank_option option = {
            (char *)info->spank, (char *)info->argument, (char *)info->help, 1, i, on_option};

        if (info->users & FOR_SLURM)
            spank_option_register(spank, &option);
    }
}

/* sbatch leaves a copy of each option in the job's environment, meant for srun. */
static const char *copy_name(enum setting setting, char name[COPY_NAME_SIZE])
{
    text_format(name, COPY_NAME_SIZE, "SLURM_SPANK__SLURM_SPANK_OPTION_prebench_%s",
                setting_info(setting)->spank);
    for (char *dash = strchr(name, '-'); dash; dash = strchr(dash, '-'))
        *dash = '_';
    return name;
}

void plugin_recover_options(spank_t spank, struct plugin *plugin)
{
    char name[COPY_NAME_SIZE];
    char value[2 * WATCH_SIZE];

    for (int i = 0; i < SETTING_COUNT; i++)
        if ((setting_info(i)->users & FOR_SLURM) && !plugin->options.value[i] &&
            spank_getenv(spank, copy_name(i, name), value, sizeof(value)) == ESPANK_SUCCESS)
            take_option(plugin, i, value, true);
}

bool plugin_give_option(struct plugin *plugin, enum setting setting, const char *value)
{
    char name[COPY_NAME_SIZE];

    return options_set(&plugin->options, setting, value, NULL) == 0 &&
           setenv(copy_name(setting, name), value, 1) == 0;
}

void plugin_withhold_options(spank_t spank)
{
    char name[COPY_NAME_SIZE];

    for (int i = 0; i < SETTING_COUNT; i++)
        if (setting_info(i)->users & FOR_SLURM)
            spank_unsetenv(spank, copy_name(i, name));
}

int plugin_load_policy(const struct plugin *plugin, struct policy *policy, struct error *error)
{
    return policy_load(policy, plugin->config ? plugin->config : policy_site_path(), NULL, error);
}

static bool holding;
static char held[8192];

void plugin_hold_lines(void)
{
    holding = true;
}

void plugin_release_lines(const char *first)
{
    holding = false;
    if (first[0])
        plugin_say("%s", first);
    file_write_all(STDERR_FILENO, held, strlen(held));
    held[0] = '\0';
}

/* Not slurm_error, which is unsafe after slurmstepd's fork and calls every notice an error. */
void plugin_say(const char *format, ...)
{
    char text[4096] = "prebench: ";
    size_t used = strlen(text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text + used, sizeof(text) - used, format, arguments);
    va_end(arguments);
    text_set(text, sizeof(text) - 1, text);
    TEXT_APPEND(text, "\n");
    if (holding)
        TEXT_APPEND(held, "%s", text);
    else
        file_write_all(STDERR_FILENO, text, strlen(text));
}

void plugin_say_notices(const struct notices *notices, const struct settings *settings, bool refused)
{
    char text[sizeof(struct notice) + 8];

    for (size_t i = 0; i < notices->count; i++) {
        if (settings && settings_keep_quiet(settings, notices->item[i].kind))
            continue;
        notice_format(&notices->item[i], text, sizeof(text));
        plugin_say("%s: %s", refused && i + 1 == notices->count ? "error" : "warning", text);
    }
}

void plugin_say_overruled(const struct settings *settings)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        if (settings->overruled[i])
            plugin_say("the site's policy locks '%s' for this job, so --%s has no effect",
                       setting_info(i)->key, setting_info(i)->spank);
}
