#include "common/linux/links.h"

#include <limits.h>
#include <math.h>

#include "common/base/file.h"
#include "common/base/text.h"

const char *const link_type_names[] = {"ethernet", "roce", "omnipath", "infiniband", NULL};

const struct field link_fields[] = {
    FIELD(struct link, name),
    FIELD_OF_ENUM(struct link, type, link_type_names),
    FIELDS(struct link, gbits, up),
    {0},
};

static bool value_is(const char *dir, const char *name, const char *expected)
{
    char text[64];

    return text_equal(text_trim(file_read_in(dir, name, text, sizeof(text))), expected);
}

static double read_positive(const char *dir, const char *name)
{
    char text[64];
    double number = strtod(file_read_in(dir, name, text, sizeof(text)), NULL);

    return number > 0 ? number : NAN;
}

bool link_read_ethernet(const char *sysfs, const char *name, struct link *link)
{
    char dir[PATH_MAX];

    TEXT_FORMAT(dir, "%s/class/net/%s", sysfs, name);
    *link = (struct link){.type = LINK_ETHERNET, .gbits = read_positive(dir, "speed") / 1000};
    link->up = value_is(dir, "carrier", "1");
    TEXT_SET(link->name, name);
    return value_is(dir, "type", "1");
}

static void read_ports(const char *sysfs, const char *device, struct links *links)
{
    AUTO_NAMES struct names ports = {0};
    char dir[PATH_MAX];

    TEXT_FORMAT(dir, "%s/class/infiniband/%s/ports", sysfs, device);
    dir_list(AT_FDCWD, dir, &ports);
    for (int i = 0; i < ports.count && links->count < LINKS_MAX; i++) {
        struct link *link = &links->link[links->count++];
        char port[PATH_MAX];

        TEXT_FORMAT(port, "%s/%s", dir, ports.entry[i]->d_name);
        *link = (struct link){.type = LINK_INFINIBAND, .gbits = read_positive(port, "rate")};
        TEXT_FORMAT(link->name, "%s:%s", device, ports.entry[i]->d_name);
        link->up = value_is(port, "state", "4: ACTIVE");
        if (value_is(port, "link_layer", "Ethernet"))
            link->type = LINK_ROCE;
        else if (text_after(device, "hfi1"))
            link->type = LINK_OMNIPATH;
    }
}

void links_read(const char *sysfs, struct links *links)
{
    AUTO_NAMES struct names fabrics = {0};
    AUTO_NAMES struct names interfaces = {0};
    char path[PATH_MAX];

    links->count = 0;
    TEXT_FORMAT(path, "%s/class/infiniband", sysfs);
    dir_list(AT_FDCWD, path, &fabrics);
    for (int i = 0; i < fabrics.count; i++)
        read_ports(sysfs, fabrics.entry[i]->d_name, links);
    TEXT_FORMAT(path, "%s/class/net", sysfs);
    dir_list(AT_FDCWD, path, &interfaces);
    for (int i = 0; i < interfaces.count && links->count < LINKS_MAX; i++) {
        const char *name = interfaces.entry[i]->d_name;

        TEXT_FORMAT(path, "%s/class/net/%s/device", sysfs, name);
        if (access(path, F_OK) == 0 && link_read_ethernet(sysfs, name, &links->link[links->count]))
            links->count++;
    }
}

const struct link *links_best_fabric(const struct links *links)
{
    const struct link *best = NULL;

    for (const struct link *link = links->link; link < links->link + links->count; link++)
        if (link->up && link->type != LINK_ETHERNET && link->gbits > (best ? best->gbits : 0))
            best = link;
    return best;
}

void link_describe(const struct link *link, char *text, size_t size)
{
    text_format(text, size, "%s (%s", link->name, link_type_names[link->type]);
    if (link->up && isfinite(link->gbits))
        text_append(text, size, ", %g Gbit/s", link->gbits);
    text_append(text, size, link->up ? ")" : ", down)");
}
