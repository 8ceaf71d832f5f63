#include "common/node.h"

#include <string.h>
#include <sys/utsname.h>

#include "common/file.h"
#include "common/text.h"

void node_class_from_cpuinfo(const char *cpuinfo, char *name, size_t size)
{
    /* x86 names its model; Arm gives two numbers and POWER a "cpu" line. */
    static const char *const keys[] = {"model name", "CPU implementer", "CPU part", "cpu", NULL};

    name[0] = '\0';
    /* An empty line ends the first processor. */
    while (*cpuinfo && *cpuinfo != '\n') {
        size_t length = strcspn(cpuinfo, "\n");
        char line[256];
        char *value = line;

        text_set_bytes(line, sizeof(line), cpuinfo, length);
        if (text_index(keys, text_trim(strsep(&value, ":"))) >= 0)
            for (const char *word = NULL; (word = strsep(&value, " "));)
                if (word[0])
                    text_append(name, size, "%s%s", name[0] ? " " : "", word);
        cpuinfo += length + (cpuinfo[length] != '\0');
    }
}

void node_class(char *name, size_t size)
{
    char cpuinfo[1024];
    struct utsname system;

    file_read_start("/proc/cpuinfo", cpuinfo, sizeof(cpuinfo));
    node_class_from_cpuinfo(cpuinfo, name, size);
    if (!name[0] && uname(&system) == 0)
        text_set(name, size, system.machine);
}
