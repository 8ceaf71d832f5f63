#include "common/linux/node.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/linux/cpus.h"

void node_host_name(char *name, size_t size)
{
    char host[256] = "";

    gethostname(host, sizeof(host) - 1);
    text_set_bytes(name, size, host, strcspn(host, "."));
}

void node_boot_id(char *id, size_t size)
{
    char text[64];

    text_set(id, size, text_trim(file_read_in("/proc", "sys/kernel/random/boot_id", text, sizeof(text))));
}

FILE *node_open_table(const char *name)
{
    char path[64];

    TEXT_FORMAT(path, "/proc/%s", name);
    return fopen(path, "re");
}

double node_memory_bytes(const char *label)
{
    char meminfo[512];

    return 1024 *
           (double)text_number_after(file_read_in("/proc", "meminfo", meminfo, sizeof(meminfo)), label, 0);
}

bool node_is_kernel_file(const char *path)
{
    return text_after(path, "/proc/") || text_after(path, "/sys/");
}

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

const struct field node_description_fields[] = {
    FIELDS(struct node_description, class_name, model, sockets, cores, threads, memory_gb, uneven, flags),
    FIELD_OF_LIST(struct node_description, links.link, links.count, link_fields, .key = "links"),
    {0},
};

static void read_cpuinfo(const char *root, struct node_description *node)
{
    char cpuinfo[8192];
    struct utsname system;

    file_read_in(root, "proc/cpuinfo", cpuinfo, sizeof(cpuinfo));
    node_class_from_cpuinfo(cpuinfo, node->model, sizeof(node->model));
    if (!node->model[0] && uname(&system) == 0)
        TEXT_SET(node->model, system.machine);
    for (char *rest = cpuinfo, *line = NULL; !node->flags[0] && (line = strsep(&rest, "\n"));) {
        const char *key = text_trim(strsep(&line, ":"));

        if (line && (text_equal(key, "flags") || text_equal(key, "Features")))
            TEXT_SET(node->flags, text_trim(line));
    }
}

static long cpu_number(const char *sysfs, int cpu, const char *file)
{
    char name[96];
    char text[32];

    TEXT_FORMAT(name, "devices/system/cpu/cpu%d/%s", cpu, file);
    return strtol(file_read_in(sysfs, name, text, sizeof(text)), NULL, 10);
}

static void read_topology(const char *sysfs, struct node_description *node)
{
    char text[8];
    struct cpus online;
    struct cpus threads;
    struct cpus sockets = {0};
    long capacity = 0;

    cpus_online(sysfs, &online);
    if (!cpus_count(&online))
        cpus_of_thread(&online, 0);
    node->threads = cpus_count(&online);
    for (int cpu = 0; (cpu = cpus_take_core(sysfs, &online, &threads)) >= 0;) {
        long own_capacity = cpu_number(sysfs, cpu, "cpu_capacity");

        node->uneven |= node->cores++ > 0 && own_capacity != capacity;
        capacity = own_capacity;
        cpus_add(&sockets,
                 (int)((unsigned long)cpu_number(sysfs, cpu, "topology/physical_package_id") % CPUS_MAX));
    }
    node->sockets = cpus_count(&sockets);
    node->uneven |= file_read_in(sysfs, "devices/cpu_atom/cpus", text, sizeof(text))[0] != '\0';
}

/* The firmware and the kernel keep a few percent, which differ between equal nodes; rounding up to three
 * binary digits gives what is installed. */
static int64_t read_memory_gb(const char *root)
{
    char meminfo[128];

    file_read_in(root, "proc/meminfo", meminfo, sizeof(meminfo));
    double gb = (double)text_number_after(meminfo, "MemTotal:", 0) / (1 << 20);
    double step = gb > 4 ? exp2(floor(log2(gb)) - 2) : 1;

    return (int64_t)(ceil(gb / step) * step);
}

void node_describe(const char *root, struct node_description *node)
{
    enum link_type interconnect = LINK_ETHERNET;
    char sysfs[PATH_MAX];

    memset(node, 0, sizeof(*node));
    TEXT_FORMAT(sysfs, "%s/sys", root);
    read_cpuinfo(root, node);
    read_topology(sysfs, node);
    node->memory_gb = read_memory_gb(root);
    links_read(sysfs, &node->links);
    /* By what is fitted: a link that goes down must not move the node out of its class. */
    for (size_t i = 0; i < node->links.count; i++)
        if (node->links.link[i].type > interconnect)
            interconnect = node->links.link[i].type;
    TEXT_FORMAT(node->class_name, "%s, %lld socket%s, %lld core%s, %lld thread%s, %lld GB, %s", node->model,
                (long long)node->sockets, text_plural(node->sockets), (long long)node->cores,
                text_plural(node->cores), (long long)node->threads, text_plural(node->threads),
                (long long)node->memory_gb, link_type_names[interconnect]);
}

bool node_has_features(const char *flags, const char *features)
{
    char word[48];

    for (size_t length = 0; *features; features += length + (features[length] == ',')) {
        length = strcspn(features, ",");
        TEXT_FORMAT(word, "%.*s", (int)length, features);
        if (!text_lists(flags, ' ', word))
            return false;
    }
    return true;
}
