/* prebench nodes */
#include <math.h>

#include "cli/cli.h"
#include "common/base/array.h"
#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/html/table.h"
#include "common/model/comparison.h"
#include "common/store/node_records.h"

struct node_listing {
    struct node_record *records;
    size_t count;
    bool incomplete;
};

static void keep(void *context, const struct node_record *record)
{
    struct node_listing *listing = context;

    if (ARRAY_GROW(listing->records, listing->count))
        listing->records[listing->count++] = *record;
    else
        listing->incomplete = true;
}

/* Its nearest neighbours of the class, as when it was measured. */
static const struct peers *peers_of(const struct node_listing *listing, size_t own)
{
    static struct peers peers;

    peers.own = listing->records[own].log;
    peers.count = 0;
    for (size_t step = 1; step < 2 * listing->count && peers.count < PEERS_MAX; step++) {
        size_t at = step % 2 ? own - (step + 1) / 2 : own + step / 2;

        if (at < listing->count && listing->records[at].log.count &&
            text_equal(listing->records[at].description.class_name,
                       listing->records[own].description.class_name))
            peers.others[peers.count++] = listing->records[at].log;
    }
    return &peers;
}

static json_t *describe(const struct node_listing *listing, size_t at)
{
    const struct peers *peers = peers_of(listing, at);
    const struct node_record *record = &listing->records[at];
    AUTO_JSON json_t *description = fields_encode(node_description_fields, &record->description);
    json_t *row = fields_encode(calibration_fields, &record->status);

    json_object_set_new(row, "node", json_from_text(record->node));
    json_object_set_new(row, "class", json_from_text(record->description.class_name));
    json_object_set_new(row, "slow", json_boolean(node_record_is_slow(record, clock_unix_s())));
    json_object_set_new(row, "of_class",
                        json_from_real(comparison_with_class(&record->status, &record->description, peers)));
    json_object_set_new(row, "of_past",
                        json_from_real(comparison_with_past(&record->status, &record->description, peers)));
    json_object_set_new(row, "samples", json_integer((json_int_t)record->log.count));
    json_object_set(row, "flags", json_object_get(description, "flags"));
    json_object_set(row, "links", json_object_get(description, "links"));
    return row;
}

static void add_row(struct table *table, const struct node_record *record, const struct peers *peers)
{
    const struct calibration *status = &record->status;
    const struct node_description *node = &record->description;
    char links[COUNT_OF(node->links.link) * 97] = "";
    char link[96];

    for (size_t i = 0; i < node->links.count; i++) {
        link_describe(&node->links.link[i], link, sizeof(link));
        TEXT_APPEND(links, "%s%s", i ? " " : "", link);
    }
    table_add(table, "Node", record->node);
    table_add(table, "State", node_condition_names[status->condition]);
    table_add_number(table, ">GF/core", "%.1f", status->core_gflops);
    table_add_number(table, ">GB/s", "%.1f", status->memory_gbs);
    table_add_number(table, ">ns", "%.0f", status->latency_ns);
    table_add_number(table, ">Class", "%.0f%%", 100 * comparison_with_class(status, node, peers));
    table_add_number(table, ">Past", "%.0f%%", 100 * comparison_with_past(status, node, peers));
    table_add(table, "Measured", isfinite(status->time) ? DATE(status->time) : "never");
    table_add(table, "Links", links);
    table_add(table, "Why it is slow", calibration_is_slow(status) ? status->reason : "");
}

static void print_classes(const struct node_listing *listing)
{
    AUTO_JSON json_t *printed = json_object();

    for (size_t first = 0; first < listing->count; first++) {
        CLEANUP(table_free) struct table table = {.unknown = "-"};
        const char *name = listing->records[first].description.class_name;

        if (json_object_get(printed, name))
            continue;
        json_object_set_new(printed, name, json_true());
        for (size_t i = first; i < listing->count; i++)
            if (text_equal(listing->records[i].description.class_name, name))
                add_row(&table, &listing->records[i], peers_of(listing, i));
        printf("%s%s\n", first ? "\n" : "", name);
        table_print(stdout, &table);
    }
}

static int list_nodes(struct invocation *invocation)
{
    struct node_listing listing = {0};
    struct error error;
    AUTO_CLOSE int site = node_records_open(invocation->store, invocation->policy.service_user, &error);
    int r = site < 0 ? site : node_records_walk(site, keep, cli_warn_damaged, &listing, &error);
    AUTO_FREE struct node_record *records = listing.records;
    AUTO_JSON json_t *rows = json_array();

    if (listing.incomplete)
        r = fail_memory(&error);
    if (r < 0 && r != -ENOENT)
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    for (size_t i = 0; i < listing.count && invocation->json; i++)
        json_array_append_new(rows, describe(&listing, i));
    if (invocation->json)
        return cli_print_json(json_pack("{s:O}", "nodes", rows));
    if (!records)
        puts("No node has a record yet. A node gets one from its daemon, or from `prebench calibrate "
             "--check`.");
    print_classes(&listing);
    return EXIT_SUCCESS;
}

const struct subcommand nodes_command = {
    .name = "nodes",
    .summary = "Show each node's calibration against its class",
    .details =
        "CLASS and PAST give a core's speed as a part of the other nodes' and of the node's earlier ones.\n",
    .run = list_nodes,
};
