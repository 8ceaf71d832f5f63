#include "spank_prebench/calibration/route.h"

#include <ctype.h>
#include <ifaddrs.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>

#include "common/base/text.h"

/* Adds the hosts that `done` and the name at `rest` stand for, one pair of brackets at a time. */
static void expand(const char *done, const char *rest, char hosts[HOSTS_SAMPLED][HOST_SIZE], size_t *count)
{
    int plain = (int)strcspn(rest, "[,");
    const char *closing = strchr(rest, ']');
    char name[HOST_SIZE];

    if (rest[plain] != '[') {
        if ((done[0] || plain) && text_format(hosts[*count], HOST_SIZE, "%s%.*s", done, plain, rest))
            ++*count;
        return;
    }
    for (const char *at = rest + plain; closing && at < closing && isdigit((unsigned char)at[1]);) {
        char *end = NULL;
        unsigned long first = strtoul(at + 1, &end, 10);
        int width = (int)(end - at - 1);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

        for (unsigned long number = first; number <= last; number++) {
            size_t before = *count;

            if (before < HOSTS_SAMPLED && TEXT_FORMAT(name, "%s%.*s%0*lu", done, plain, rest, width, number))
                expand(name, closing + 1, hosts, count);
            /* Full, or the rest is malformed. */
            if (*count == before)
                return;
        }
        at = end;
    }
}

size_t route_sample_hosts(const char *list, char hosts[HOSTS_SAMPLED][HOST_SIZE])
{
    size_t count = 0;

    while (*list && count < HOSTS_SAMPLED) {
        expand("", list, hosts, &count);
        for (bool inside = false; *list && (inside || *list != ','); list++)
            inside = *list == '[' || (inside && *list != ']');
        list += *list == ',';
    }
    return count;
}

static bool same_address(const struct sockaddr *a, const struct sockaddr_storage *b)
{
    const void *one = a;
    const void *other = b;

    if (!a || a->sa_family != b->ss_family)
        return false;
    if (a->sa_family == AF_INET)
        return ((const struct sockaddr_in *)one)->sin_addr.s_addr ==
               ((const struct sockaddr_in *)other)->sin_addr.s_addr;
    return IN6_ARE_ADDR_EQUAL(&((const struct sockaddr_in6 *)one)->sin6_addr,
                              &((const struct sockaddr_in6 *)other)->sin6_addr);
}

int route_find(const char *host, struct route *route)
{
    struct addrinfo *found = NULL;
    struct ifaddrs *interfaces = NULL;

    *route = (struct route){.source_size = sizeof(route->source)};
    if (getaddrinfo(host, "9", &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &found) != 0)
        return -ENOENT;
    /* Connecting a datagram socket only looks the route up. */
    AUTO_CLOSE int fd = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int r = 0;

    if (fd < 0 || connect(fd, found->ai_addr, found->ai_addrlen) < 0 ||
        getsockname(fd, (struct sockaddr *)&route->source, &route->source_size) < 0 ||
        getifaddrs(&interfaces) < 0)
        r = errno_code();
    route->local = same_address(found->ai_addr, &route->source);
    for (const struct ifaddrs *at = interfaces; at; at = at->ifa_next)
        if (same_address(at->ifa_addr, &route->source))
            text_set_bytes(route->interface, sizeof(route->interface), at->ifa_name,
                           strcspn(at->ifa_name, ":"));
    freeifaddrs(interfaces);
    freeaddrinfo(found);
    return r;
}

bool route_warn(const char *host, const struct link *used, const struct links *links, char *warning,
                size_t size)
{
    const struct link *fabric = links_best_fabric(links);
    char slow[96];
    char fast[96];

    /* A RoCE port may be the very link that is used. */
    if (!fabric || (isnan(used->gbits) ? fabric->type == LINK_ROCE : used->gbits >= fabric->gbits))
        return false;
    link_describe(used, slow, sizeof(slow));
    link_describe(fabric, fast, sizeof(fast));
    text_format(warning, size,
                "the name %s leads over %s although %s is up; a program that connects by host name, not by "
                "RDMA, needs the fabric's names",
                host, slow, fast);
    return true;
}

bool route_check(const char *list, const struct links *links, char *warning, size_t size)
{
    char hosts[HOSTS_SAMPLED][HOST_SIZE];
    size_t count = links_best_fabric(links) ? route_sample_hosts(list, hosts) : 0;

    warning[0] = '\0';
    for (size_t i = 0; i < count; i++) {
        struct route route;
        struct link used;

        if (route_find(hosts[i], &route) == 0 && !route.local &&
            link_read_ethernet(SYSFS, route.interface, &used) &&
            route_warn(hosts[i], &used, links, warning, size))
            return true;
    }
    return false;
}
