/* A node's network links. */
#pragma once

#include "common/base/fields.h"
#include "common/linux/cpus.h"

enum { LINKS_MAX = 16 };

enum link_type { LINK_ETHERNET, LINK_ROCE, LINK_OMNIPATH, LINK_INFINIBAND };
extern const char *const link_type_names[];

struct link {
    char name[40]; /* eth0, or a fabric's port: mlx5_0:1 */
    enum link_type type;
    double gbits; /* NAN if the driver does not say */
    bool up;
};

struct links {
    size_t count;
    struct link link[LINKS_MAX];
};
extern const struct field link_fields[];

/* The fabrics' ports and the Ethernet devices, without virtual ones. */
void links_read(const char *sysfs, struct links *links);
/* Any interface, a bond or a VLAN too. Returns false unless it is Ethernet. */
bool link_read_ethernet(const char *sysfs, const char *name, struct link *link);
/* The fastest fabric that is up, or NULL. */
const struct link *links_best_fabric(const struct links *links);
/* "mlx5_0:1 (infiniband, 100 Gbit/s)" */
void link_describe(const struct link *link, char *text, size_t size);
