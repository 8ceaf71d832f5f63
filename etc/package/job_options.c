/* Prints the options that the plugin adds to Slurm's commands, in the layout of --help, for the man page.
 * With --tables, it prints the tables of doc/options.md. */
#include <ctype.h>

#include "common/base/text.h"
#include "common/config/settings.h"

/* A bar would end the cell. */
static void print_cell(const char *text)
{
    for (; *text; text++)
        printf(*text == '|' ? "\\%c" : "%c", *text);
}

static void print_row(const struct setting_info *info)
{
    if (info->users & FOR_SLURM) {
        printf("| `--%s=", info->spank);
        print_cell(info->argument);
        printf("` | `%s` | ", info->key);
    } else {
        printf("| `%s = ", info->key);
        print_cell(info->argument);
        printf("` | ");
    }
    if (info->initial)
        printf("`%s`", info->initial);
    printf(" | %c", toupper((unsigned char)info->help[0]));
    print_cell(info->help + 1);
    printf(". | %s%s |\n", info->users & FOR_RUN ? "`run`" : "",
           info->users & FOR_REPLAY ? ", `replay`" : "");
}

static void print_table(const char *heading, bool for_slurm)
{
    fputs(heading, stdout);
    for (int i = 0; i < SETTING_COUNT; i++)
        if (!!(setting_info(i)->users & FOR_SLURM) == for_slurm)
            print_row(setting_info(i));
}

int main(int argc, char **argv)
{
    if (argc > 1 && text_equal(argv[1], "--tables")) {
        print_table("## Job options\n\n| Option | Policy key | Default | Meaning | Also for "
                    "|\n|---|---|---|---|---|\n",
                    true);
        print_table("\n## Keys that only the policy has\n\n| Policy key | Default | Meaning | Also for "
                    "|\n|---|---|---|---|\n",
                    false);
        return 0;
    }
    for (int i = 0; i < SETTING_COUNT; i++) {
        const struct setting_info *info = setting_info(i);

        if (info->users & FOR_SLURM)
            printf("  --%s=%s  %s%s%s%s\n", info->spank, info->argument, info->help,
                   info->initial ? " (default: " : "", info->initial ? info->initial : "",
                   info->initial ? ")" : "");
    }
    return 0;
}
