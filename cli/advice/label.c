#include "cli/advice/label.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"

static const struct {
    const char *heading;
    const char *phrase; /* in a label */
    unsigned part_of;
    bool always;
} facets[FACET_COUNT] = {
    [FACET_ENVIRONMENT] = {"Environment", "%s", 0, true},
    [FACET_BUILD] = {"Build", "%s", IGNORE_BUILD, true},
    [FACET_IMAGE] = {"Image", "%s", IGNORE_BUILD, false},
    [FACET_NODES] = {">Nodes", "%s node%s", IGNORE_SCALE, true},
    [FACET_CPUS] = {">CPUs/node", "%s CPU%s a node", IGNORE_SCALE, false},
    [FACET_TASKS] = {">Tasks x CPUs", "%s tasks x CPUs", IGNORE_SCALE, false},
    [FACET_CLUSTER] = {"Cluster", "cluster %s", 0, false},
    [FACET_PARTITION] = {"Partition", "partition %s", 0, false},
    [FACET_CONSTRAINT] = {"Constraint", "constraint %s", 0, false},
    [FACET_SHARING] = {"Sharing", "%s", 0, false},
    [FACET_CLASS] = {"Node class", "%s", 0, false},
    [FACET_PROGRAM] = {"Program", "%s", 0, false},
};

const char *facet_heading(enum facet facet)
{
    return facets[facet].heading;
}

static struct label value_of(const struct record *run, enum facet facet)
{
    const struct configuration *c = &run->configuration;
    const char *names[FACET_COUNT] = {
        [FACET_ENVIRONMENT] = c->environment,
        [FACET_BUILD] = c->build,
        [FACET_IMAGE] = run_build_is_image(run) ? "" : run->image,
        [FACET_CLUSTER] = run->cluster,
        [FACET_PARTITION] = run->booking.partition,
        [FACET_CONSTRAINT] = run->booking.constraint,
        [FACET_SHARING] = sharing_names[run->booking.sharing],
        [FACET_CLASS] = c->node_class,
        [FACET_PROGRAM] = c->program,
    };
    struct label value;

    TEXT_SET(value.text, names[facet]);
    if (facet == FACET_NODES)
        TEXT_FORMAT(value.text, "%lld", (long long)c->nodes);
    else if (facet == FACET_CPUS && run->booking.cpu_quota > 0)
        TEXT_FORMAT(value.text, "%g", run->booking.cpu_quota);
    else if (facet == FACET_CPUS && c->cpus)
        TEXT_FORMAT(value.text, "%g", (double)c->cpus / (double)c->nodes);
    else if (facet == FACET_TASKS && run->booking.tasks)
        TEXT_FORMAT(value.text, "%g x %lld", (double)run->booking.tasks / (double)c->nodes,
                    (long long)run->booking.cpus_per_task);
    return value;
}

struct label facet_text(const struct advice *advice, const struct candidate *candidate, enum facet facet)
{
    struct label own = value_of(candidate->run, facet);
    /* A class starts with its CPU's model, which is mostly enough to tell it by. */
    size_t model = strcspn(own.text, ",");
    bool shown = facets[facet].always;
    bool shorten = facet == FACET_CLASS;

    for (size_t i = 0; i < advice->count && (!shown || shorten); i++) {
        struct label other = value_of(advice->candidates[i].run, facet);

        /* An imported row that says nothing of tasks is no reason to show everybody's. */
        if (text_equal(own.text, other.text) || (!other.text[0] && facet == FACET_TASKS))
            continue;
        shown = true;
        shorten &= strncmp(own.text, other.text, model) != 0;
    }
    if (!shown || shorten)
        own.text[shown ? model : 0] = '\0';
    return own;
}

struct label candidate_label(const struct advice *advice, const struct candidate *candidate, unsigned ignore)
{
    struct label label = {""};

    for (int facet = 0; facet < FACET_COUNT; facet++) {
        struct label value = facet_text(advice, candidate, facet);

        if (!value.text[0] || facets[facet].part_of & ignore)
            continue;
        TEXT_APPEND(label.text, "%s", label.text[0] ? ", " : "");
        TEXT_APPEND(label.text, facets[facet].phrase, value.text, text_equal(value.text, "1") ? "" : "s");
    }
    TEXT_SET(label.text, label.text[0] ? label.text : advice->workload);
    return label;
}

struct label node_hours_text(double node_s)
{
    double hours = node_s / 3600;
    struct label label;

    TEXT_FORMAT(label.text, "%.*f", hours > 0 ? (int)fmin(6, fmax(0, 2 - floor(log10(hours)))) : 0, hours);
    return label;
}
