/* What to call a candidate: by its environment, build and nodes, and by whatever else sets it apart. */
#include <math.h>
#include <string.h>

#include "cli/advice/advice_text.h"
#include "common/base/text.h"

#define NAME_AT(member) .name_at = offsetof(struct record, member)

static const struct facet {
    const char *heading;
    const char *phrase; /* in a label */
    enum { NAME, IMAGE, CLASS, NODES, CPUS, TASKS, SHARING } kind;
    size_t name_at;
    unsigned part_of;
    bool always;
} facets[] = {
    {"Environment", "%s", NAME, NAME_AT(configuration.environment), .always = true},
    {"Build", "%s", NAME, NAME_AT(configuration.build), .part_of = IGNORE_BUILD, .always = true},
    {"Image", "%s", IMAGE, NAME_AT(image), .part_of = IGNORE_BUILD},
    {">Nodes", "%s node%s", NODES, .part_of = IGNORE_SCALE, .always = true},
    {">CPUs/node", "%s CPU%s a node", .kind = CPUS},
    {">Tasks x CPUs", "%s tasks x CPUs", TASKS, .part_of = IGNORE_SCALE},
    {">Memory", "%s of memory", NAME, NAME_AT(booking.memory.per_node)},
    {">Memory/CPU", "%s for each CPU", NAME, NAME_AT(booking.memory.per_cpu)},
    {"Cluster", "cluster %s", NAME, NAME_AT(cluster)},
    {"Partition", "partition %s", NAME, NAME_AT(booking.partition)},
    {"Constraint", "constraint %s", NAME, NAME_AT(booking.constraint)},
    {"Sharing", "%s", .kind = SHARING},
    {"Node class", "%s", CLASS, NAME_AT(configuration.node_class)},
    {"Program", "%s", NAME, NAME_AT(configuration.program)},
};

static struct label value_of(const struct record *run, const struct facet *facet)
{
    const struct configuration *c = &run->configuration;
    struct label value = {""};

    if (facet->kind == NAME || facet->kind == CLASS || (facet->kind == IMAGE && !run_build_is_image(run)))
        TEXT_SET(value.text, (const char *)run + facet->name_at);
    else if (facet->kind == SHARING)
        TEXT_SET(value.text, sharing_names[run->booking.sharing]);
    else if (facet->kind == NODES)
        TEXT_FORMAT(value.text, "%lld", (long long)c->nodes);
    else if (facet->kind == CPUS && run->booking.cpu_quota > 0)
        TEXT_FORMAT(value.text, "%g", run->booking.cpu_quota);
    else if (facet->kind == CPUS && c->cpus)
        TEXT_FORMAT(value.text, "%g", (double)c->cpus / (double)c->nodes);
    else if (facet->kind == TASKS && run->booking.tasks)
        TEXT_FORMAT(value.text, "%g x %lld", (double)run->booking.tasks / (double)c->nodes,
                    (long long)run->booking.cpus_per_task);
    return value;
}

/* Empty if it is not known, or not worth saying since all candidates agree in it. */
static struct label facet_text(const struct advice *advice, const struct candidate *candidate,
                               const struct facet *facet)
{
    struct label own = value_of(candidate->run, facet);
    /* A class starts with its CPU's model, which is mostly enough to tell it by. */
    size_t model = strcspn(own.text, ",");
    bool shown = facet->always;
    bool shorten = facet->kind == CLASS;

    for (size_t i = 0; i < advice->count && (!shown || shorten); i++) {
        struct label other = value_of(advice->candidates[i].run, facet);

        /* An imported row that says nothing of tasks is no reason to show everybody's. */
        if (text_equal(own.text, other.text) || (!other.text[0] && facet->kind == TASKS))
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

    for (const struct facet *facet = facets; facet < facets + COUNT_OF(facets); facet++) {
        struct label value = facet_text(advice, candidate, facet);

        if (!value.text[0] || facet->part_of & ignore)
            continue;
        TEXT_APPEND(label.text, "%s", label.text[0] ? ", " : "");
        TEXT_APPEND(label.text, facet->phrase, value.text, text_equal(value.text, "1") ? "" : "s");
    }
    TEXT_SET(label.text, label.text[0] ? label.text : advice->workload);
    return label;
}

void label_add_columns(struct table *table, const struct advice *advice, const struct candidate *candidate)
{
    for (size_t i = 0; i < COUNT_OF(facets); i++)
        table_add(table, facets[i].heading, facet_text(advice, candidate, &facets[i]).text);
}

struct label node_hours_text(double node_s)
{
    double hours = node_s / 3600;
    struct label label;

    TEXT_FORMAT(label.text, "%.*f", hours > 0 ? (int)fmin(6, fmax(0, 2 - floor(log10(hours)))) : 0, hours);
    return label;
}
