#include "watchdogd/cluster/incident_totals.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"

const struct field incident_totals_fields[] = {
    FIELD(struct incident_totals, runs),
    FIELD(struct incident_totals, warned),
    FIELD(struct incident_totals, flagged),
    FIELD(struct incident_totals, stopped),
    FIELD(struct incident_totals, flagged_finished),
    FIELD(struct incident_totals, stopped_unknown),
    FIELD(struct incident_totals, saved_node_hours),
    FIELD(struct incident_totals, would_save_node_hours),
    FIELD(struct incident_totals, would_lose_node_hours),
    {0},
};

enum grouping { BY_NODE, BY_USER, BY_WORKLOAD, BY_KIND, GROUPING_COUNT };
const char *const incident_totals_groupings[] = {"node", "user", "workload", "kind", NULL};

static void incident_totals_add(struct incident_totals *totals, const struct incident_entry *one)
{
    double saved_h = incident_entry_saved_h(one);

    totals->runs++;
    totals->warned += one->action == ACTION_NONE;
    totals->flagged += one->action == ACTION_FLAG;
    totals->stopped += one->action > ACTION_FLAG;
    if (isnan(saved_h))
        totals->stopped_unknown++;
    else
        totals->saved_node_hours += saved_h;
    if (one->action == ACTION_FLAG && one->outcome == OUTCOME_FINISHED) {
        totals->flagged_finished++;
        totals->would_lose_node_hours += one->nodes * one->seconds / 3600;
    } else if (one->outcome != OUTCOME_RUNNING && one->outcome != OUTCOME_UNKNOWN) {
        totals->would_save_node_hours += incident_entry_after_flag_h(one);
    }
}

static void add_to_row(json_t *row, const struct incident_entry *one)
{
    struct incident_totals totals = {0};

    fields_decode(incident_totals_fields, row, &totals, NULL);
    incident_totals_add(&totals, one);
    AUTO_JSON json_t *sums = fields_encode(incident_totals_fields, &totals);

    json_object_update(row, sums);
}

json_t *summary_new(void)
{
    json_t *summary =
        json_pack("{s:o}", "total", fields_encode(incident_totals_fields, &(struct incident_totals){0}));

    for (int by = 0; by < GROUPING_COUNT; by++)
        json_object_set_new(summary, incident_totals_groupings[by], json_object());
    return summary;
}

void summary_add(json_t *summary, const struct incident_entry *one)
{
    const char *names[] = {
        [BY_NODE] = one->node, [BY_USER] = one->user, [BY_WORKLOAD] = one->workload, [BY_KIND] = one->kind};

    add_to_row(json_object_get(summary, "total"), one);
    for (int by = 0; by < GROUPING_COUNT; by++) {
        json_t *rows = json_object_get(summary, incident_totals_groupings[by]);
        /* Two users' workloads have nothing in common but the name. */
        const char *owner = by == BY_WORKLOAD ? one->user : NULL;
        char key[256];

        TEXT_FORMAT(key, "%s\n%s", owner ? owner : "", names[by]);
        if (!json_object_get(rows, key))
            json_object_set_new(
                rows, key, json_pack("{s:s, s:s*}", incident_totals_groupings[by], names[by], "user", owner));
        add_to_row(json_object_get(rows, key), one);
    }
}

struct ranked {
    const char *key;
    json_t *row;
};

static int by_runs(const void *a, const void *b)
{
    const struct ranked *one = a;
    const struct ranked *other = b;
    json_int_t lead = json_integer_value(json_object_get(one->row, "runs")) -
                      json_integer_value(json_object_get(other->row, "runs"));

    return lead ? (lead > 0 ? -1 : 1) : strverscmp(one->key, other->key);
}

static json_t *rank(json_t *rows)
{
    AUTO_FREE struct ranked *order = calloc(json_object_size(rows) + 1, sizeof(*order));
    size_t count = 0;

    if (!order)
        return NULL;
    for (void *at = json_object_iter(rows); at; at = json_object_iter_next(rows, at))
        order[count++] = (struct ranked){json_object_iter_key(at), json_object_iter_value(at)};
    qsort(order, count, sizeof(*order), by_runs);
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append(list, order[i].row);
    return list;
}

json_t *summary_finish(const json_t *summary)
{
    json_t *result = json_pack("{s:O}", "total", json_object_get(summary, "total"));
    char key[32];

    for (int by = 0; by < GROUPING_COUNT; by++) {
        TEXT_FORMAT(key, "by_%s", incident_totals_groupings[by]);
        json_object_set_new(result, key, rank(json_object_get(summary, incident_totals_groupings[by])));
    }
    return result;
}
