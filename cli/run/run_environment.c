#include "cli/run/run_environment.h"

#include <math.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "common/config/policy.h"
#include "common/linux/cgroup.h"
#include "common/linux/node.h"
#include "common/linux/process.h"

void run_environment_describe(struct record *record, struct allocation *allocation)
{
    double quota = quota_cpus();
    struct node_description node;
    struct subject subject;
    struct cpus cpus = {0};

    node_host_name(record->node, sizeof(record->node));
    policy_identify(&(struct policy){.section_count = 0}, getuid(), NULL, 0, &subject);
    TEXT_SET(record->user, subject.user);
    node_describe("", &node);
    TEXT_SET(record->configuration.node_class, node.class_name);
    isa_of_node(record->features);
    cpus_of_thread(&cpus, 0);
    record->configuration.nodes = 1;
    record->configuration.cpus = (int64_t)fmin(cpus_count(&cpus), ceil(quota));
    record->booking.cpu_quota = quota < cpus_count(&cpus) ? quota : 0;
    *allocation = (struct allocation){.asked = record->booking.cpu_quota > 0 ? record->configuration.cpus : 0,
                                      .siblings_known = true};
    cpus_format(&cpus, allocation->cpus, sizeof(allocation->cpus));
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);

    return value && value[0];
}

/* A read-only container may have none of its runtime's marks. The kernel's first namespace has a fixed inode.
 */
static bool has_own_processes(void)
{
    static const ino_t first_namespace = 0xeffffffc;
    struct stat status;

    return process_stat_entry(PROCESS_SELF, "ns/pid", &status) == 0 && status.st_ino != first_namespace;
}

const char *run_environment_name(void)
{
    /* The kubelet sets it in every container, whatever the manifest says. */
    if (is_set("KUBERNETES_SERVICE_HOST"))
        return "kubernetes";
    if (access("/run/.containerenv", F_OK) == 0 || access("/.dockerenv", F_OK) == 0 || has_own_processes() ||
        is_set("APPTAINER_CONTAINER") || is_set("SINGULARITY_CONTAINER"))
        return "container";
    return NULL;
}
