/* prebench nodes */
#include <math.h>
#include <string.h>

#include "cli/cli.h"
#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/model/comparison.h"

struct listing {
    struct node_record *records;
    size_t count;
    bool incomplete;
};

static void keep(void *context, const struct node_record *record)
{
    struct listing *listing = context;
    struct node_record *more = realloc(listing->records, (listing->count + 1) * sizeof(*more));

    listing->incomplete |= !more;
    if (more) {
        listing->records = more;
        more[listing->count++] = *record;
    }
}

/* Its nearest neighbours of the class, as when it was measured. */
static void gather_peers(const struct listing *listing, size_t own, struct peers *peers)
{
    peers->own = listing->records[own].history;
    peers->count = 0;
    for (size_t step = 1; step < 2 * listing->count && peers->count < PEERS_MAX; step++) {
        size_t at = step % 2 ? own - (step + 1) / 2 : own + step / 2;

        if (at < listing->count && listing->records[at].history.count &&
            text_equal(listing->records[at].description.class_name,
                       listing->records[own].description.class_name))
            peers->others[peers->count++] = listing->records[at].history;
    }
}

static json_t *describe(const struct listing *listing, size_t at)
{
    static struct peers peers;
    const struct node_record *record = &listing->records[at];
    AUTO_JSON json_t *description = fields_encode(node_description_fields, &record->description);
    json_t *row = fields_encode(calibration_fields, &record->status);

    gather_peers(listing, at, &peers);
    json_object_set_new(row, "node", json_from_text(record->node));
    json_object_set_new(row, "class", json_from_text(record->description.class_name));
    json_object_set_new(row, "slow", json_boolean(node_record_is_slow(record, clock_unix_s())));
    json_object_set_new(row, "of_class",
                        json_from_real(comparison_with_class(&record->status, &record->description, &peers)));
    json_object_set_new(row, "of_past",
                        json_from_real(comparison_with_past(&record->status, &record->description, &peers)));
    json_object_set_new(row, "samples", json_integer((json_int_t)record->history.count));
    json_object_set(row, "flags", json_object_get(description, "flags"));
    json_object_set(row, "links", json_object_get(description, "links"));
    return row;
}

static struct short_text cell(const json_t *row, const char *key, double factor, const char *format)
{
    const json_t *value = json_object_get(row, key);
    struct short_text text = {"-"};

    if (json_is_number(value))
        TEXT_FORMAT(text.text, format, factor * json_number_value(value));
    return text;
}

static void print_row(const struct node_record *record, const json_t *row)
{
    const struct calibration *status = &record->status;
    char link[96];

    printf("  %-14s %-8s %8s %7s %5s %6s %6s  %-19s ", record->node, node_condition_names[status->condition],
           cell(row, "core_gflops", 1, "%.1f").text, cell(row, "memory_gbs", 1, "%.1f").text,
           cell(row, "latency_ns", 1, "%.0f").text, cell(row, "of_class", 100, "%.0f%%").text,
           cell(row, "of_past", 100, "%.0f%%").text, isfinite(status->time) ? DATE(status->time) : "never");
    for (size_t i = 0; i < record->description.links.count; i++) {
        link_describe(&record->description.links.link[i], link, sizeof(link));
        printf(" %s", link);
    }
    putchar('\n');
    if (calibration_is_slow(status))
        printf("    %s\n", status->reason);
}

static void print_classes(const struct listing *listing, const json_t *rows)
{
    AUTO_JSON json_t *printed = json_object();

    for (size_t first = 0; first < listing->count; first++) {
        const char *name = listing->records[first].description.class_name;

        if (json_object_get(printed, name))
            continue;
        json_object_set_new(printed, name, json_true());
        printf("%s%s\n  %-14s %-8s %8s %7s %5s %6s %6s  %-19s  %s\n", first ? "\n" : "", name, "NODE",
               "STATE", "GF/CORE", "GB/S", "NS", "CLASS", "PAST", "MEASURED", "LINKS");
        for (size_t i = first; i < listing->count; i++)
            if (text_equal(listing->records[i].description.class_name, name))
                print_row(&listing->records[i], json_array_get(rows, i));
    }
}

static int list_nodes(struct invocation *invocation)
{
    struct listing listing = {0};
    struct error error;
    AUTO_CLOSE int site = node_records_open(invocation->store, invocation->policy.service_user, &error);
    int r = site < 0 ? site : node_records_walk(site, keep, cli_warn_damaged, &listing, &error);
    AUTO_FREE struct node_record *records = listing.records;
    AUTO_JSON json_t *rows = json_array();

    if (listing.incomplete)
        r = fail_memory(&error);
    if (r < 0 && r != -ENOENT)
        return cli_fail(EXIT_FAILURE, "%s", error.text);
    for (size_t i = 0; i < listing.count; i++)
        json_array_append_new(rows, describe(&listing, i));
    if (invocation->json)
        return cli_print_json(json_pack("{s:O}", "nodes", rows));
    if (!records)
        puts("No node has a record yet. A node gets one from its daemon, or from `prebench calibrate "
             "--check`.");
    print_classes(&listing, rows);
    return EXIT_SUCCESS;
}

const struct subcommand nodes_command = {
    .name = "nodes",
    .operands = "",
    .summary = "Show each node's calibration against its class",
    .details =
        "CLASS and PAST give a core's speed as a part of the other nodes' and of the node's earlier ones.\n",
    .reports = true,
    .run = list_nodes,
};
