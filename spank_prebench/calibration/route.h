/* Which link leads to a host. It asks the name service, so it can block; it sends nothing to the host. */
#pragma once

#include <net/if.h>
#include <sys/socket.h>

#include "common/linux/links.h"

enum { HOSTS_SAMPLED = 8, HOST_SIZE = 128 };

/* The first hosts of a Slurm host list, such as n[01-04,7],login. Returns their number. */
size_t route_sample_hosts(const char *list, char hosts[HOSTS_SAMPLED][HOST_SIZE]);

struct route {
    struct sockaddr_storage source; /* the address that this node would send from */
    socklen_t source_size;
    char interface[IF_NAMESIZE];
    bool local; /* the host is this machine */
};
int route_find(const char *host, struct route *route);

/* Writes a warning if `used`, the Ethernet link to `host`, is slower than a fabric that is up. */
bool route_warn(const char *host, const struct link *used, const struct links *links, char *warning,
                size_t size);
/* The same for a Slurm host list. Without such a host, the warning is empty. */
bool route_check(const char *list, const struct links *links, char *warning, size_t size);
