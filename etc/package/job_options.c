/* Prints the options that the plugin adds to Slurm's commands, in the layout of --help, for the man page. */
#include "common/config/settings.h"

int main(void)
{
    for (int i = 0; i < SETTING_COUNT; i++) {
        const struct setting_info *info = setting_info(i);

        if (info->users & FOR_SLURM)
            printf("  --%s=%s  %s\n", info->spank, info->argument, info->help);
    }
    return 0;
}
